/* YAML to and from JSON trees. JSON text is read too. */
#pragma once

#include <slipway/base/json.h>

typedef enum {
	YAML_KUBECTL,    /* manifests, kubeconfigs and slipway's own files */
	YAML_CLOUD_INIT, /* YAML 1.1 as PyYAML reads it */
	YAML_JSON,       /* strict JSON, with lines */
} YamlDialect;

constexpr int YAML_MAX_BYTES = 64 << 20; /* of text, and of what its aliases add */
constexpr int YAML_MAX_DEPTH = 200;
constexpr int YAML_MAX_VALUES = 4'000'000; /* in a file: each takes about 100 bytes */
constexpr int YAML_MAX_KEYS = 10'000;      /* in one map, since cJSON finds a key by walking */

typedef struct YamlFile YamlFile;

/* Reads every document, dropping empty ones. A BOM and CRLF are accepted. A failure is ERR_INVALID and reads
 * "NAME:LINE: cause"; so is input past the limits above. */
Error *yaml_read(const char *name, const char *text, size_t length, YamlDialect dialect, YamlFile **out);
/* As yaml_read with YAML_KUBECTL. The path "-" is standard input. */
Error *yaml_read_file(const char *path, YamlFile **out);
void yaml_file_free(YamlFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(YamlFile, yaml_file_free)

/* A JSON list that the file owns. The caller may change it or take from it. */
cJSON *yaml_documents(const YamlFile *file);
/* The line, from 1, of a node of these documents (of its key, for a member); 0 for any other node. */
int yaml_line(const YamlFile *file, const cJSON *node);
/* The line of the same key earlier in the same mapping, whose value this member replaced; otherwise 0. */
int yaml_replaced_line(const YamlFile *file, const cJSON *node);
/* How a scalar was written, where its value does not tell: "0644", "1.10", "yes". A string has one only where
 * cloud-init would not see text: a date, or "!!binary" (the string is then the base64). Otherwise null. */
const char *yaml_spelling(const YamlFile *file, const cJSON *node);
/* An ERR_INVALID that reads "NAME:LINE: message". */
Error *yaml_error(const YamlFile *file, const cJSON *node, const char *fmt, ...) G_GNUC_PRINTF(3, 4);

/* For text of one document, in kubectl's dialect. No document gives an empty object; several are an error. */
Error *yaml_parse(const char *name, const char *text, cJSON **out);
/* One document in block style, keys in their order, multi-line strings as literal blocks. It reads back the same
 * in either dialect, and holds no raw control character but tabs in blocks. A raw item, such as 0644, is written as
 * it is. The caller frees it. */
char *yaml_print(const cJSON *value);
