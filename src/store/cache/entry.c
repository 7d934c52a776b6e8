/* An entry is one allocation: the struct, its owners, its strings, and then the packed text. */
#include "entry.h"

#include <slipway/base/clock.h>

#include <stdatomic.h>
#include <string.h>

#define LAST_APPLIED ANNOTATION_PATH("kubectl.kubernetes.io/last-applied-configuration")
constexpr int MOST_PATHS = 64;

typedef struct {
	Entry entry;
	atomic_int references;
	uint32_t length; /* unpacked */
	Sample *sample;
	const char *packed;
	Ref owners[];
} Stored;

/* The rest of the path if it starts with this key, else null. */
static const char *past_key(const char *path, JsonSpan key)
{
	bool bracketed = *path == '[';
	path += bracketed || *path == '.';
	size_t length = key.length - 2;
	if (*path != key.text[1] || strncmp(path, key.text + 1, length) != 0)
		return nullptr;
	if (bracketed)
		return path[length] == ']' ? path + length + 1 : nullptr;
	return strchr(".[", path[length]) ? path + length : nullptr;
}

/* The member of an element that a path starting with "[key=value]" tests. */
static JsonSpan tested_member(const char *path, JsonSpan element)
{
	char key[64];
	g_strlcpy(key, path + 1, MIN(sizeof key, strcspn(path, "=")));
	return json_scan_member(element, key);
}

/* The rest of such a path if the member has that value, else null. */
static const char *past_test(const char *path, JsonSpan member)
{
	const char *value = strchr(path, '=') + 1;
	size_t length = strcspn(value, "]");
	return member.length == length + 2 && memcmp(member.text + 1, value, length) == 0 ? value + length + 1 : nullptr;
}

static bool needs_whole(JsonSpan value, const char *path)
{
	return !*path || (*value.text == '[' && path[strcspn(path, "=]")] != '=');
}

/* One pass over the text, however many paths there are. */
static cJSON *pick(JsonSpan value, const char *const *paths, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (needs_whole(value, paths[i]))
			return json_scan_parse(value);
	JsonScan scan = json_scan_open(value);
	if (!scan.at)
		return nullptr;
	cJSON *picked = scan.members ? cJSON_CreateObject() : cJSON_CreateArray();
	while (json_scan_next(&scan)) {
		const char *below[MOST_PATHS];
		size_t found = 0;
		JsonSpan label = scan.members ? scan.key : tested_member(paths[0], scan.value);
		for (size_t i = 0; i < count && label.length > 2; i++)
			if ((below[found] = scan.members ? past_key(paths[i], label) : past_test(paths[i], label)))
				found++;
		cJSON *child = found ? pick(scan.value, below, found) : nullptr;
		if (child) {
			child->string = scan.members ? g_strndup(scan.key.text + 1, scan.key.length - 2) : nullptr;
			cJSON_AddItemToArray(picked, child);
		}
	}
	return picked;
}

static cJSON *pick_from_object(JsonSpan text, const char *const *paths)
{
	const char *all[MOST_PATHS] = { "apiVersion", "kind" };
	size_t count = 2;
	for (; *paths; paths++) {
		g_assert(count < MOST_PATHS);
		all[count++] = *paths;
	}
	return text.length ? pick(text, all, count) : nullptr;
}

cJSON *entry_pick(const Entry *entry, const char *const *paths)
{
	const Stored *stored = (const Stored *)entry;
	g_autofree char *text = unpack(stored->sample, stored->packed, stored->length);
	return pick_from_object(JSON_SPAN(text, stored->length), paths);
}

cJSON *entry_parse(const Entry *entry)
{
	return entry_pick(entry, (const char *const[]){ "", nullptr });
}

GString *object_text_without_managed_fields(JsonSpan text)
{
	GString *kept = g_string_sized_new(text.length);
	const char *rest = text.text, *end = text.text + text.length;
	JSON_SCAN_EACH(member, json_scan_member(text, "metadata"))
	{
		if (!json_scan_is(member.key, "managedFields"))
			continue;
		g_string_append_len(kept, rest, member.key.text - rest);
		rest = json_scan_space(member.value.text + member.value.length, end);
		const char *comma = memrchr(kept->str, ',', kept->len);
		if (rest < end && *rest == ',')
			rest++;
		else if (comma && json_scan_space(comma + 1, kept->str + kept->len) == kept->str + kept->len)
			g_string_truncate(kept, comma - kept->str);
		break;
	}
	return g_string_append_len(kept, rest, end - rest);
}

/* kubectl keeps a copy of the values in an annotation. */
static void forget_secret_values(GString *text)
{
	g_autoptr(cJSON) secret =
	    pick_from_object(JSON_SPAN(text->str, text->len), (const char *const[]){ "metadata", nullptr });
	json_set(secret, LAST_APPLIED, nullptr);
	g_autofree char *safe = secret ? json_print(secret) : nullptr;
	g_string_assign(text, safe ? safe : "");
}

static void move_to_front(Packer *packer, size_t index)
{
	Sample *sample = packer->samples[index];
	for (; index > 0; index--)
		packer->samples[index] = packer->samples[index - 1];
	packer->samples[0] = sample;
}

/* Packs it by the sample that it leaves first. A text that fits none replaces the one longest unused, ever more rarely,
 * so that samples stay few where no two are alike. */
static GString *pack_well(Packer *packer, JsonSpan text)
{
	GString *packed = g_string_sized_new(1024);
	size_t tried = 0;
	for (; tried < SAMPLES && packer->samples[tried]; tried++) {
		pack(packer->samples[tried], text, g_string_truncate(packed, 0));
		if (packed->len <= 256 + text.length / 4) {
			move_to_front(packer, tried);
			return packed;
		}
	}
	size_t last = MIN(tried, SAMPLES - 1);
	if (tried < SAMPLES || __builtin_popcount(++packer->misfits) == 1) {
		g_clear_pointer(&packer->samples[last], sample_unref);
		packer->samples[last] = sample_new(text);
		pack(packer->samples[last], text, g_string_truncate(packed, 0));
	}
	move_to_front(packer, last);
	return packed;
}

void packer_clear(Packer *packer)
{
	for (size_t i = 0; i < SAMPLES; i++)
		g_clear_pointer(&packer->samples[i], sample_unref);
}

static const char *place(char **room, const char *text)
{
	const char *placed = *room;
	*room = stpcpy(*room, text) + 1;
	return placed;
}

static Stored *stored_new(const char *kind, const cJSON *brief, const GString *packed)
{
	const char *name = object_name(brief), *uid = object_uid(brief), *cluster = object_cluster_name(brief);
	const char *version = json_get_str(brief, "metadata.resourceVersion", "");
	size_t strings = strlen(name) + strlen(uid) + strlen(version) + (cluster ? strlen(cluster) : 0) + 4;
	int owner_count = 0;
	JSON_EACH(owner, brief, "metadata.ownerReferences") {
		strings += strlen(json_get_str(owner, "name", "")) + 1;
		owner_count++;
	}

	Stored *stored = g_malloc0(sizeof *stored + owner_count * sizeof(Ref) + strings + packed->len);
	Entry *entry = &stored->entry;
	char *room = (char *)(stored->owners + owner_count);
	entry->ref = REF(kind, str_intern(object_namespace(brief)), place(&room, name));
	entry->uid = place(&room, uid);
	entry->version = place(&room, version);
	entry->cluster = cluster ? place(&room, cluster) : nullptr;
	entry->created = clock_parse(json_get_str(brief, "metadata.creationTimestamp", nullptr));
	entry->deleted = clock_parse(json_get_str(brief, "metadata.deletionTimestamp", nullptr));
	entry->managed = json_is(brief, LABEL_PATH(LABEL_MANAGED), "true");
	entry->owners = stored->owners;
	JSON_EACH(owner, brief, "metadata.ownerReferences")
		stored->owners[entry->owner_count++] =
		    REF(kind_of(json_get_str(owner, "apiVersion", ""), json_get_str(owner, "kind", "")), entry->ref.namespace,
		        place(&room, json_get_str(owner, "name", "")));
	stored->packed = memcpy(room, packed->str, packed->len);
	return stored;
}

Entry *entry_new(const char *kind, JsonSpan text, Packer *packer)
{
	static const char *const indexed[] = {
		"metadata.name",
		"metadata.namespace",
		"metadata.uid",
		"metadata.resourceVersion",
		"metadata.creationTimestamp",
		"metadata.deletionTimestamp",
		"metadata.ownerReferences",
		(LABEL_PATH(LABEL_MANAGED)),
		(LABEL_PATH(LABEL_CLUSTER_NAME)),
		"spec.clusterName",
		nullptr,
	};
	g_autoptr(GString) kept = object_text_without_managed_fields(text);
	if (str_eq(kind, KIND_SECRET))
		forget_secret_values(kept);
	g_autoptr(cJSON) brief = pick_from_object(JSON_SPAN(kept->str, kept->len), indexed);
	if (!*object_name(brief))
		return nullptr;
	g_autoptr(GString) packed = pack_well(packer, JSON_SPAN(kept->str, kept->len));
	Stored *stored = stored_new(kind, brief, packed);
	stored->references = 1;
	stored->length = kept->len;
	stored->sample = sample_ref(packer->samples[0]);
	return &stored->entry;
}

Entry *entry_ref(const Entry *entry)
{
	((Stored *)entry)->references++;
	return (Entry *)entry;
}

void entry_unref(Entry *entry)
{
	Stored *stored = (Stored *)entry;
	if (!stored || --stored->references > 0)
		return;
	sample_unref(stored->sample);
	g_free(stored);
}
