/* User-data as structure, until the moment that a machine gets it. Nothing here does I/O.
 *
 * The YAML form of Ignition has Ignition's own keys, plus `inline` text wherever a resource takes a `source`. */
#pragma once

#include <slipway/base/json.h>

constexpr int USERDATA_MAX_BYTES = 16 << 20; /* of a file, and of what it unpacks to */
constexpr int USERDATA_LINODE_LIMIT = 16384;

typedef enum {
	USERDATA_UNKNOWN, /* a machine would ignore it */
	USERDATA_CLOUD_CONFIG,
	USERDATA_IGNITION,
	USERDATA_SCRIPT,
	USERDATA_MULTIPART,
	USERDATA_INCLUDE,
	USERDATA_KUBEADM, /* what Cluster API makes user-data from; it is only read and checked */
} UserDataFormat;

typedef enum {
	FINDING_ERROR,
	FINDING_WARNING, /* a machine would take it, but it is probably a mistake */
	FINDING_NOTE,    /* unchecked, deprecated, or only for newer releases */
} Severity;

typedef struct {
	Severity severity;
	int line;   /* from 1; 0 for data that was never text */
	char *path; /* "storage.files[0].mode", or "" */
	char *cause;
} Finding;

typedef struct UserData UserData;

/* Reads and validates any format, gzipped or not. What is wrong with the data is in its findings. */
UserData *userdata_read(const char *name, const char *bytes, size_t length);
/* Takes and validates a cloud-config or Ignition tree, in which a mode is a number and contents may be inline.
 * jinja puts the header on a cloud-config that has cloud-init fill in "{{ ds.meta_data.label }}". */
UserData *userdata_from_tree(const char *name, UserDataFormat format, cJSON *tree, bool jinja);
/* Reads and validates the spec of a KubeadmConfig. */
UserData *userdata_read_kubeadm(const char *name, const char *text, size_t length);
void userdata_free(UserData *data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UserData, userdata_free)

UserDataFormat userdata_format(const UserData *data);
/* "cloud-config", "Ignition 3.2.0". */
const char *userdata_format_name(const UserData *data);
/* Of Finding *, in order of line. No cause quotes a value that could be secret. */
const GPtrArray *userdata_findings(const UserData *data);
/* Null when there is none of that severity. */
const Finding *userdata_first(const UserData *data, Severity severity);
/* "NAME:LINE: warning: path: cause". The caller frees it. */
char *userdata_describe(const UserData *data, const Finding *finding);
/* The first error, as ERR_INVALID "NAME:LINE: path: cause"; null when there is none. */
Error *userdata_check(const UserData *data);

/* Null for what is only text, or could not be parsed. */
const cJSON *userdata_tree(const UserData *data);
/* What an operator reads and edits: the text itself, or for Ignition its YAML form, with contents inline and modes in
 * octal. Null when it is not text. The caller frees it. */
char *userdata_editable(const UserData *data);
/* The text within what was saved: not gzipped, in UTF-8, and without a BOM or CRLF. */
Error *userdata_unpack(const char *bytes, size_t length, GString **out);

/* Gives one machine its name, in the structure. Data that sets a name itself is left alone, and so is data that is
 * only text: a script, a multipart, or a template that was read. */
void userdata_set_hostname(UserData *data, const char *hostname);

typedef struct {
	const char *path, *text;      /* a script for /bin/sh */
	const char *unit_name, *unit; /* what runs it from that path, for Ignition */
} BootScript;
/* Has the machine run the script at every boot, before the data's own commands. Data that is only text becomes a part
 * of a multipart. Data that names the script's path is left alone. It fails as userdata_check does, and for data that
 * would discard the script. */
Error *userdata_add_boot_script(UserData *data, const BootScript *script);

/* What a machine reads: Ignition as JSON with data URLs, and the rest as text, byte for byte as it was read unless
 * it was changed. The same data always gives the same bytes. It fails as userdata_check does. */
Error *userdata_render(const UserData *data, GString **out);
/* As userdata_render, but gzipped if that is what it takes to fit in limit bytes, and ERR_INVALID, with both
 * sizes, if it still does not. A cloud's own base64 is for the caller to add. */
Error *userdata_encode(const UserData *data, size_t limit, GString **out);
