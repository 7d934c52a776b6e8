/* The readers of each format, and what they share. */
#pragma once

#include "rules.h"

#include <slipway/base/gzip.h>

#include <string.h>

struct UserData {
	char *name, *format_name;
	UserDataFormat format;
	GPtrArray *findings;
	GString *text; /* what a machine reads; null when that has to be made from the tree */
	cJSON *tree;   /* Null for what is only text */
	bool jinja;
};

/* Reads data->text in any of cloud-init's formats. False when it is in none. */
bool cloud_init_read(UserData *data);
/* One part of a multipart or an archive. type is its MIME type, or null. It gives the part's cloud-config, if any. */
cJSON *cloud_init_read_part(const Origin *origin, const char *type, const char *text, int depth);
void multipart_read(const Origin *origin, const char *text, int depth);
/* The template with JINJA_VALUE for each expression and no statements, line for line; null if it is broken. */
GString *jinja_outline(const Origin *origin, const char *text, bool *branches);

/* Reads data->text as Ignition, or says why it is not user-data at all. */
void ignition_read(UserData *data);
void ignition_check(UserData *data, Checker checker);
void ignition_add_file(cJSON *tree, const char *path, int mode, const char *text);
/* Turns inline contents into data URLs, and back where they are text. */
void ignition_encode(cJSON *node);
void ignition_decode(cJSON *node);

/* Null when it decodes, else what is wrong with it. */
const char *data_url_decode(const char *url, GString **out);
char *data_url_encode(const GString *bytes);

int count_lines(const char *from, const char *to);
