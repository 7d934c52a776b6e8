/* References to objects, and the names of kinds. */
#include <slipway/store/object.h>

#include <stdio.h>
#include <string.h>

Ref *ref_copy(Ref ref)
{
	const char *namespace = ref.namespace ? ref.namespace : "", *name = ref.name ? ref.name : "";
	Ref *copy = g_malloc(sizeof *copy + strlen(namespace) + strlen(name) + 2);
	char *text = (char *)(copy + 1), *name_text = g_stpcpy(text, namespace) + 1;
	g_stpcpy(name_text, name);
	*copy = REF(str_intern(ref.kind), text, ref.name ? name_text : nullptr);
	return copy;
}

bool ref_equal(Ref a, Ref b)
{
	return str_eq(a.name, b.name) && str_eq(a.kind, b.kind) &&
	       (str_eq(a.namespace, b.namespace) || (str_empty(a.namespace) && str_empty(b.namespace)));
}

guint ref_key_hash(const void *ref)
{
	const Ref *key = ref;
	return g_str_hash(key->name ? key->name : "") * 31 + g_str_hash(key->namespace ? key->namespace : "") +
	       (guint)strlen(key->kind);
}

gboolean ref_key_equal(const void *a, const void *b)
{
	return ref_equal(*(const Ref *)a, *(const Ref *)b);
}

RefText ref_text(Ref ref)
{
	RefText out;
	bool scoped = !str_empty(ref.namespace);
	snprintf(out.text, sizeof out.text, "%.*s %s%s%s", (int)strcspn(ref.kind, "."), ref.kind,
	         scoped ? ref.namespace : "", scoped ? "/" : "", ref.name ? ref.name : "");
	return out;
}

const char *kind_of(const char *api_version, const char *kind)
{
	int group_length = str_empty(api_version) || str_eq(api_version, "v1") ? 0 : (int)strcspn(api_version, "/");
	if (!group_length)
		return str_intern(kind);
	g_autofree char *qualified = g_strdup_printf("%s.%.*s", kind, group_length, api_version);
	return str_intern(qualified);
}

const char *kind_name(const char *kind)
{
	g_autofree char *name = g_strndup(kind, strcspn(kind, "."));
	return str_intern(name);
}

const char *kind_group(const char *kind)
{
	const char *dot = strchr(kind, '.');
	return str_intern(dot ? dot + 1 : "");
}
