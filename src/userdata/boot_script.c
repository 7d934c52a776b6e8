/* Adding a script to user-data of any format, without changing what the data itself does. */
#include "formats.h"

#include <slipway/base/text.h>

static Error *add_to_ignition(UserData *data, const BootScript *script)
{
	if (json_get(data->tree, "ignition.config.replace.source") ||
	    json_get(data->tree, "ignition.config.replace.inline"))
		return error_new(ERR_INVALID, "%s: ignition.config.replace would discard %s. Use ignition.config.merge",
		                 data->name, script->path);
	ignition_add_file(data->tree, script->path, 0700, script->text);
	json_set(data->tree, "systemd.units[]",
	         JSON_OBJECT({ "name", json_str(script->unit_name) }, { "enabled", json_bool(true) },
	                     { "contents", json_str(script->unit) }));
	return nullptr;
}

static void add_to_cloud_config(cJSON *tree, const BootScript *script)
{
	cJSON *commands = JSON_LIST(JSON_LIST(json_str("sh"), json_str("-c"), json_str(script->text)));
	JSON_EACH(command, tree, "bootcmd")
		cJSON_AddItemToArray(commands, json_copy(command));
	json_set(tree, "bootcmd", commands);
}

/* cloud-init tells a text/plain part by its first line, and mangles one that is neither ASCII nor base64. */
static void append_as_part(GString *message, const UserData *data)
{
	const GString *text = data->text;
	if (data->format == USERDATA_MULTIPART && *text->str != '#') {
		g_string_append(message, text->str);
	} else if (g_str_is_ascii(text->str) && strlen(text->str) == text->len) {
		g_string_append_printf(message, "Content-Type: text/plain\n\n%s", text->str);
	} else {
		g_autofree char *encoded = g_base64_encode((const guchar *)text->str, text->len);
		g_string_append_printf(message, "Content-Type: text/plain\nContent-Transfer-Encoding: base64\n\n%s", encoded);
	}
}

static void add_to_text(UserData *data, const BootScript *script)
{
	g_autofree char *boundary = text_sha256(data->text->str);
	GString *message = g_string_new(nullptr);
	g_string_append_printf(message, "Content-Type: multipart/mixed; boundary=\"%s\"\nMIME-Version: 1.0\n\n", boundary);
	g_string_append_printf(message, "--%s\nContent-Type: text/cloud-boothook\n\n%s\n--%s\n", boundary, script->text,
	                       boundary);
	append_as_part(message, data);
	g_string_append_printf(message, "\n--%s--\n", boundary);
	g_string_free(data->text, true);
	data->text = message;
	data->format = USERDATA_MULTIPART;
}

Error *userdata_add_boot_script(UserData *data, const BootScript *script)
{
	g_autoptr(GString) rendered = nullptr;
	TRY(userdata_render(data, &rendered));
	if (strstr(rendered->str, script->path))
		return nullptr;
	if (!data->tree) {
		add_to_text(data, script);
		return nullptr;
	}
	if (data->format == USERDATA_IGNITION)
		TRY(add_to_ignition(data, script));
	else
		add_to_cloud_config(data->tree, script);
	if (data->text)
		g_string_free(g_steal_pointer(&data->text), true);
	return nullptr;
}
