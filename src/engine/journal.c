#include <slipway/base/clock.h>
#include <slipway/base/file.h>
#include <slipway/engine/journal.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

constexpr int FORMAT_VERSION = 1;

struct Journal {
	char *path;
	const StoreInfo *store;
};

Journal *journal_new(const char *path, const StoreInfo *store)
{
	Journal *journal = g_new0(Journal, 1);
	*journal = (Journal){ g_strdup(path), store };
	return journal;
}

void journal_free(Journal *journal)
{
	if (!journal)
		return;
	g_free(journal->path);
	g_free(journal);
}

/* Takes record. One append is one write, so processes do not interleave. */
static Error *append(Journal *journal, cJSON *record)
{
	g_autoptr(cJSON) owned = record;
	g_autofree char *text = json_print(owned);
	/* The leading break ends a line that a crash or a full disk cut short. */
	g_autofree char *line = g_strdup_printf("\n%s\n", text);
	TRY(file_make_parent(journal->path));
	errno = ENOSPC;
	int fd = open(journal->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	bool written = fd >= 0 && write(fd, line, strlen(line)) == (ssize_t)strlen(line);
	Error *err =
	    written ? nullptr : error_new(ERR_FAILED, "write the journal %s: %s", journal->path, g_strerror(errno));
	if (fd >= 0)
		close(fd);
	return err;
}

Error *journal_begin(Journal *journal, const char *action, Ref ref, const cJSON *before, const cJSON *detail, char **id)
{
	g_autofree char *uuid = g_uuid_string_random();
	g_autofree char *short_id = g_strdelimit(g_strndup(uuid, 12), "-", uuid[19]);
	g_autofree char *now = clock_format(clock_unix());
	TRY(append(journal, JSON_OBJECT({ "format", json_int(FORMAT_VERSION) }, { "id", json_str(short_id) },
	                                { "time", json_str(now) },
	                                { "who", json_strf("%s@%s", g_get_user_name(), g_get_host_name()) },
	                                { "store", json_str(journal->store->name) },
	                                { "location", json_str(journal->store->location) },
	                                { "user", json_str(journal->store->user) }, { "action", json_str(action) },
	                                { "kind", json_str(ref.kind) }, { "namespace", json_str(ref.namespace) },
	                                { "name", json_str(ref.name) }, { "before", object_redacted(before) },
	                                { "detail", object_redacted(detail) })));
	if (id)
		*id = g_steal_pointer(&short_id);
	return nullptr;
}

Error *journal_end(Journal *journal, const char *id, const GPtrArray *writes, const Error *outcome)
{
	g_autoptr(cJSON) ending =
	    JSON_OBJECT({ "ends", json_str(id) }, { "outcome", json_str(outcome ? outcome->message : "done") });
	ARRAY_EACH(const char, write, writes)
		json_set(ending, "writes[]", json_str(write));
	return append(journal, object_redacted(ending));
}

static void add_record(cJSON *entries, GHashTable *by_id, const char *line, size_t length)
{
	g_autoptr(cJSON) record = nullptr;
	g_autoptr(Error) cut_short = json_parse(line, length, &record);
	cJSON *begun = g_hash_table_lookup(by_id, json_get_str(record, "ends", ""));
	if (begun) {
		json_set(begun, "writes", json_take(record, "writes"));
		json_set(begun, "outcome", json_take(record, "outcome"));
	} else if (json_get_str(record, "id", nullptr)) {
		g_hash_table_insert(by_id, (char *)json_get_str(record, "id", nullptr), record);
		cJSON_AddItemToArray(entries, g_steal_pointer(&record));
	}
}

Error *journal_read(Journal *journal, cJSON **out)
{
	FILE *file = fopen(journal->path, "re");
	if (!file && errno != ENOENT)
		return error_new(ERR_FAILED, "read the journal %s: %s", journal->path, g_strerror(errno));
	*out = cJSON_CreateArray();
	if (!file)
		return nullptr;
	g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree char *line = nullptr;
	size_t room = 0;
	for (ssize_t length; (length = getline(&line, &room, file)) > 0;)
		if (length > 1)
			add_record(*out, by_id, line, length);
	fclose(file);
	return nullptr;
}
