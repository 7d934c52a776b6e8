/* What the readers of YAML and JSON text share. */
#pragma once

#include <slipway/base/yaml.h>

struct YamlFile {
	char *name;
	YamlDialect dialect;
	cJSON *documents;
	cJSON *discarded;                         /* nodes that left the tree, which an alias may still name */
	GHashTable *lines, *replaced, *spellings; /* by node */
};

Error *file_error_at(const YamlFile *file, int line, const char *fmt, ...) G_GNUC_PRINTF(3, 4);
Error *file_check_depth(const YamlFile *file, int line, int depth);
/* Before each value. */
Error *file_check_room(const YamlFile *file, int line);
void file_set_line(YamlFile *file, const cJSON *node, int line);
/* Keeps the spelling only if the value would print otherwise. */
void file_set_spelling(YamlFile *file, const cJSON *node, const char *text, size_t length);

/* An object that is being read. A large one gets an index, so that finding repeated keys stays linear. */
typedef struct {
	cJSON *object;
	GHashTable *index;
	int count;
} Mapping;
cJSON *mapping_find(const Mapping *mapping, const char *key);
/* Takes value, whose key is already set. It gives the member that value replaced, which the file keeps. */
const cJSON *mapping_put(YamlFile *file, Mapping *mapping, cJSON *value);
/* Before each key. */
Error *mapping_check_room(const YamlFile *file, const Mapping *mapping, int line);
void mapping_note_repeat(YamlFile *file, const cJSON *value, const cJSON *replaced);
void mapping_clear(Mapping *mapping);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mapping, mapping_clear)

Error *read_yaml_stream(YamlFile *file, const char *text, size_t length);
Error *read_json_stream(YamlFile *file, const char *text, size_t length);

/* The value of an unquoted scalar, or null when it is text. */
cJSON *scalar_resolve(const char *text, YamlDialect dialect);
/* Whether PyYAML reads this unquoted scalar as a date or a time. */
bool scalar_is_date(const char *text);
/* A string, or a raw item if it holds a NUL. */
cJSON *scalar_text(const char *text, size_t length);
