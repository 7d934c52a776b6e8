/* Checks a tree against rules, and keeps the findings. */
#pragma once

#include <slipway/base/util.h>
#include <slipway/base/yaml.h>
#include <slipway/userdata/userdata.h>

/* Stands for a jinja expression, whose value only the machine knows. */
#define JINJA_VALUE "jinja0value"

/* Where in the whole a piece of text is. */
typedef struct {
	GPtrArray *findings;
	const char *part; /* "part 2", or null */
	int offset;       /* lines before it */
	bool packed;      /* it was encoded, so all its findings are on the line after those */
} Origin;

void origin_report(const Origin *origin, Severity severity, int line, const char *fmt, ...) G_GNUC_PRINTF(4, 5);
/* Reads one document, reporting what is wrong with the text. Null then. */
YamlFile *origin_parse(const Origin *origin, const char *text, size_t length, YamlDialect dialect);
void finding_free(Finding *finding);

typedef struct {
	const Origin *origin;
	const YamlFile *file; /* Null for a tree that was never text */
	cJSON *root;
	double version; /* Ignition's */
	bool is_json;
	bool branches; /* a template with conditions, in which a key may rightly appear twice */
	const cJSON *rules;
	GHashTable *parents;
} Checker;

/* rules names a file in rules/, and rule the one of its rules that the root must meet. */
void rules_check(Checker checker, const char *rules, const char *rule);
void report(Checker *checker, Severity severity, const cJSON *node, const char *fmt, ...) G_GNUC_PRINTF(4, 5);
/* How the scalar was written, as yaml_spelling. */
const char *spelling_of(const Checker *checker, const cJSON *node);
/* A word of the rule, or of the rule that it is like. */
const cJSON *rule_word(const Checker *checker, const cJSON *rule, const char *word);
/* Whether text is in the rule's list, or among what it allows `later` and the version has. Reports it if not. */
bool rule_allows(Checker *checker, const cJSON *rule, const char *list, const cJSON *node, const char *text);
/* Present, and neither false, "" nor empty. */
bool is_set(const cJSON *value);

/* What a rule cannot say as data. It runs on a node of the rule's type, whose children may be of any. */
typedef void CheckFn(Checker *checker, const cJSON *node, const cJSON *rule);
typedef struct {
	const char *name;
	CheckFn *run;
} Check;
/* Each ends with a row of zeros. */
extern const Check cloud_config_checks[], resource_checks[], storage_checks[], unit_checks[];
