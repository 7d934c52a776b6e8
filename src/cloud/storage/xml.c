#include "aws.h"

constexpr int DEEPEST = 32;

typedef struct {
	cJSON *open[DEEPEST];
	int depth;
	GString *text;
} Reading;

static void on_start(GMarkupParseContext *, const char *, const char **, const char **, void *data, GError **error)
{
	Reading *reading = data;
	if (reading->depth + 1 == DEEPEST)
		g_set_error_literal(error, G_MARKUP_ERROR, G_MARKUP_ERROR_INVALID_CONTENT, "nested too deeply");
	else
		reading->open[++reading->depth] = cJSON_CreateObject();
	g_string_truncate(reading->text, 0);
}

static void on_end(GMarkupParseContext *, const char *name, void *data, GError **)
{
	Reading *reading = data;
	g_autoptr(cJSON) element = reading->open[reading->depth--];
	cJSON_AddItemToObject(reading->open[reading->depth], name,
	                      element->child ? g_steal_pointer(&element) : json_str(reading->text->str));
}

static void on_text(GMarkupParseContext *, const char *text, gsize length, void *data, GError **)
{
	g_string_append_len(((Reading *)data)->text, text, (gssize)length);
}

cJSON *xml_parse(const char *text, size_t length)
{
	static const GMarkupParser parser = { on_start, on_end, on_text };
	g_autoptr(GString) characters = g_string_new(nullptr);
	Reading reading = { .open = { cJSON_CreateObject() }, .text = characters };
	g_autoptr(GMarkupParseContext) context =
	    g_markup_parse_context_new(&parser, G_MARKUP_TREAT_CDATA_AS_TEXT, &reading, nullptr);
	if (g_markup_parse_context_parse(context, text, (gssize)length, nullptr) &&
	    g_markup_parse_context_end_parse(context, nullptr))
		return reading.open[0];
	for (; reading.depth >= 0; reading.depth--)
		cJSON_Delete(reading.open[reading.depth]);
	return nullptr;
}
