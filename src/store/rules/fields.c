/* Who owns which field, in the API server's own form: metadata.managedFields holds a tree for each manager, whose keys
 * read "f:NAME" for a member, "v:VALUE" for a finalizer and "k:{uid}" for an owner. With no schema to say otherwise,
 * any other list is one field. */
#include "rules.h"

#define MANAGER "slipway"
#define MANAGED_FIELDS "metadata.managedFields"

static bool is_divisible(const cJSON *value)
{
	return cJSON_IsObject(value) ||
	       (cJSON_IsArray(value) && (str_eq(value->string, "finalizers") || str_eq(value->string, "ownerReferences")));
}

/* Whether the parts of a and b are fields of their own. A list's elements never are. */
static bool have_parts(const cJSON *parent, const cJSON *a, const cJSON *b)
{
	return cJSON_IsObject(parent) && is_divisible(a) && is_divisible(b) && cJSON_IsObject(a) == cJSON_IsObject(b);
}

static char *key_of(const cJSON *parent, const cJSON *part)
{
	if (cJSON_IsObject(parent))
		return g_strconcat("f:", part->string, nullptr);
	if (cJSON_IsString(part))
		return g_strdup_printf("v:\"%s\"", part->valuestring);
	return g_strdup_printf("k:{\"uid\":\"%s\"}", json_get_str(part, "uid", ""));
}

static cJSON *part_at(const cJSON *parent, const char *key)
{
	if (cJSON_IsObject(parent))
		return g_str_has_prefix(key, "f:") ? json_member(parent, key + 2) : nullptr;
	JSON_EACH(part, parent, "") {
		g_autofree char *candidate = key_of(parent, part);
		if (str_eq(candidate, key))
			return part;
	}
	return nullptr;
}

/* The fields of value that other, which may be null, lacks or has otherwise. */
static cJSON *differing(const cJSON *value, const cJSON *other)
{
	cJSON *fields = cJSON_CreateObject();
	JSON_EACH(part, value, "") {
		g_autofree char *key = key_of(value, part);
		const cJSON *counterpart = part_at(other, key);
		if (json_equal(part, counterpart))
			continue;
		bool alike = have_parts(value, part, counterpart);
		cJSON *below =
		    have_parts(value, part, part) ? differing(part, alike ? counterpart : nullptr) : cJSON_CreateObject();
		if (alike && !below->child) {
			cJSON_Delete(below);
			continue;
		}
		cJSON_AddItemToObject(fields, key, below);
	}
	return fields;
}

/* As differing, without what nobody owns. */
static cJSON *ownable_differing(const cJSON *object, const cJSON *other)
{
	static const char *const owned[] = { "f:labels", "f:annotations", "f:finalizers", "f:ownerReferences" };
	cJSON *fields = differing(object, other);
	g_autoptr(cJSON) metadata = json_take(fields, "f:metadata");
	json_set(fields, "f:apiVersion", nullptr);
	json_set(fields, "f:kind", nullptr);
	json_set(fields, "f:status", nullptr);
	for (size_t i = 0; i < G_N_ELEMENTS(owned); i++) {
		g_autofree char *path = g_strconcat("f:metadata.", owned[i], nullptr);
		if (json_first(metadata, owned[i]))
			json_set(fields, path, json_take(metadata, owned[i]));
	}
	return fields;
}

/* Takes the fields from a manager's tree, adding the path of each that it had to `lost`, if that is set. */
static void disown(cJSON *owned, const cJSON *fields, const char *path, GString *lost)
{
	JSON_EACH(field, fields, "") {
		cJSON *held = json_member(owned, field->string);
		if (!held || (field->child && !held->child))
			continue;
		g_autofree char *below = g_strconcat(path, ".", field->string + 2, nullptr);
		disown(held, field, below, lost);
		if (!field->child && lost)
			g_string_append_printf(lost, "%s%s", lost->len ? ", " : "", below);
		if (!field->child || !held->child)
			json_set_member(owned, field->string, nullptr);
	}
}

/* Removes from value the fields that were ours and that nobody keeps. */
static void drop(cJSON *value, const cJSON *were_ours, const cJSON *kept)
{
	JSON_EACH(field, were_ours, "") {
		cJSON *part = part_at(value, field->string);
		const cJSON *kept_below = json_member(kept, field->string);
		bool divided = field->child && have_parts(value, part, part);
		if (divided)
			drop(part, field, kept_below);
		if (part && !kept_below && !(divided && part->child))
			cJSON_Delete(cJSON_DetachItemViaPointer(value, part));
	}
}

static void overlay(cJSON *value, const cJSON *sent)
{
	JSON_EACH(part, sent, "") {
		g_autofree char *key = key_of(sent, part);
		cJSON *old = part_at(value, key);
		if (have_parts(sent, part, old))
			overlay(old, part);
		else if (cJSON_IsObject(value))
			json_set_member(value, part->string, json_copy(part));
		else if (old)
			cJSON_ReplaceItemViaPointer(value, old, json_copy(part));
		else
			json_set(value, "[]", json_copy(part));
	}
}

static cJSON *our_entry(cJSON *managers, const char *operation, const cJSON *object)
{
	JSON_EACH(entry, managers, "")
		if (json_is(entry, "manager", MANAGER) && json_is(entry, "operation", operation) &&
		    !json_get(entry, "subresource") && cJSON_IsObject(json_get(entry, "fieldsV1")))
			return entry;
	cJSON *entry = JSON_OBJECT({ "manager", json_str(MANAGER) }, { "operation", json_str(operation) },
	                           { "apiVersion", json_copy(json_get(object, "apiVersion")) },
	                           { "fieldsType", json_str("FieldsV1") }, { "fieldsV1", cJSON_CreateObject() });
	cJSON_AddItemToArray(managers, entry);
	return entry;
}

static cJSON *managers_of(const cJSON *object)
{
	const cJSON *managers = json_get(object, MANAGED_FIELDS);
	return cJSON_IsArray(managers) ? json_copy(managers) : cJSON_CreateArray();
}

static void set_managers(cJSON *object, const cJSON *managers)
{
	json_set(object, MANAGED_FIELDS, nullptr);
	JSON_EACH(entry, managers, "")
		if (json_first(entry, "fieldsV1"))
			json_set(object, MANAGED_FIELDS "[]", json_copy(entry));
}

Error *fields_apply(cJSON *object, const cJSON *sent, bool force)
{
	g_autoptr(cJSON) managers = managers_of(object);
	g_autoptr(cJSON) changed = ownable_differing(sent, object);
	g_autoptr(cJSON) kept = ownable_differing(sent, nullptr);
	cJSON *ours = our_entry(managers, "Apply", sent);
	g_autoptr(cJSON) were_ours = json_take(ours, "fieldsV1");
	json_set(ours, "fieldsV1", json_copy(kept));
	JSON_EACH(entry, managers, "") {
		cJSON *theirs = json_get(entry, "fieldsV1");
		if (entry == ours || !cJSON_IsObject(theirs))
			continue;
		g_autoptr(GString) lost = g_string_new(nullptr);
		disown(theirs, changed, "", lost);
		if (lost->len && !force)
			return error_new(ERR_CONFLICT, "Apply failed: conflict with \"%s\": %s", json_get_str(entry, "manager", ""),
			                 lost->str);
		json_merge(&kept, theirs);
	}
	drop(object, were_ours, kept);
	overlay(object, sent);
	set_managers(object, managers);
	return nullptr;
}

void fields_record_update(cJSON *object, const cJSON *current)
{
	g_autoptr(cJSON) managers = managers_of(current);
	g_autoptr(cJSON) changed = ownable_differing(object, current);
	g_autoptr(cJSON) replaced = ownable_differing(current, object);
	JSON_EACH(entry, managers, "")
		disown(json_get(entry, "fieldsV1"), replaced, "", nullptr);
	cJSON *ours = json_get(our_entry(managers, "Update", object), "fieldsV1");
	json_merge(&ours, changed);
	set_managers(object, managers);
}
