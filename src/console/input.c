#include "input.h"

#include <slipway/base/clock.h>
#include <slipway/base/util.h>

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

constexpr char ESC = '\033';
constexpr char CTRL_C = '\003';
constexpr int LONE_ESC_MS = 25;
#define PASTE_BEGIN "\033[200~"
#define PASTE_END "\033[201~"
constexpr int PASTE_LIMIT = 128 * 1024;
/* No hand sends this many different characters in one instant. */
constexpr int BURST_CHARACTERS = 6;
constexpr int BURST_GAP_MS = 100;

typedef struct {
	const char *bytes, *name;
} Spelling;

static const Spelling characters[] = {
	{ "\r", "Enter" },       { "\n", "Enter" },    { "\t", "Tab" },
	{ "\033", "Esc" },       { " ", "Space" },     { "\b", "Backspace" },
	{ "\177", "Backspace" }, { "", "Ctrl-Space" }, {},
};
/* What follows ESC [ or ESC O. */
static const Spelling sequences[] = {
	{ "A", "Up" },    { "B", "Down" },    { "C", "Right" },     { "D", "Left" },
	{ "H", "Home" },  { "F", "End" },     { "M", "Enter" },     { "1~", "Home" },
	{ "7~", "Home" }, { "4~", "End" },    { "8~", "End" },      { "5~", "PgUp" },
	{ "6~", "PgDn" }, { "3~", "Delete" }, { "Z", "Shift-Tab" }, {},
};

static bool spell(Key *key, const Spelling *spellings, const char *bytes)
{
	for (; spellings->name; spellings++)
		if (str_eq(spellings->bytes, bytes))
			return g_strlcpy(key->name, spellings->name, sizeof key->name);
	return false;
}

bool input_read(Input *input)
{
	char bytes[4096];
	ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);
	if (count <= 0)
		return count < 0 && (errno == EINTR || errno == EAGAIN);
	/* The way out of a paste whose end never comes. */
	if (count == 1 && bytes[0] == CTRL_C && g_str_has_prefix(input->bytes->str, PASTE_BEGIN))
		g_string_truncate(input->bytes, 0);
	g_string_append_len(input->bytes, bytes, count);
	if (input->in_burst && clock_ms() - input->last_ms > BURST_GAP_MS)
		input->in_burst = false;
	input->last_ms = clock_ms();
	return true;
}

/* These three give the number of bytes used, or 0 when more must come first. */
static size_t take_paste(GString *bytes, Key *key)
{
	const char *start = bytes->str + strlen(PASTE_BEGIN);
	const char *end = memmem(bytes->str, bytes->len, PASTE_END, strlen(PASTE_END));
	if (!end) {
		if (bytes->len > PASTE_LIMIT + strlen(PASTE_END))
			g_string_erase(bytes, PASTE_LIMIT, (gssize)(bytes->len - PASTE_LIMIT - strlen(PASTE_END)));
		return 0;
	}
	key->text = g_utf8_make_valid(start, end - start);
	key->pasted = true;
	return end - bytes->str + strlen(PASTE_END);
}

static size_t take_sequence(const GString *bytes, Key *key)
{
	/* The Linux console's function keys are ESC [ [ and a letter. */
	size_t end = g_str_has_prefix(bytes->str, "\033[[") ? 3 : 2;
	while (bytes->str[end] >= ' ' && bytes->str[end] < '@')
		end++;
	if (end == bytes->len)
		return 0;
	g_autofree char *rest = g_strndup(bytes->str + 2, end - 1);
	spell(key, sequences, rest);
	return end + 1;
}

static size_t take_character(const GString *bytes, Key *key)
{
	unsigned char first = bytes->str[0];
	gunichar character = first < 0x80 ? first : g_utf8_get_char_validated(bytes->str, (gssize)bytes->len);
	if (character == (gunichar)-2 && bytes->len < 4)
		return 0;
	if (!g_unichar_validate(character))
		return 1;
	size_t length = g_unichar_to_utf8(character, key->name);
	if (g_unichar_isprint(character))
		key->text = g_strdup(key->name);
	if (!spell(key, characters, key->name) && character < ' ')
		snprintf(key->name, sizeof key->name, "Ctrl-%c", '@' + first);
	return length;
}

/* What starts with ":" or "/" opens a prompt, and goes into that. */
static bool is_burst(const char *text)
{
	bool seen[UCHAR_MAX + 1] = {};
	int different = 0;
	if (strcspn(text, ":/") < 2)
		return false;
	for (const guchar *at = (const guchar *)text; *at && *at != ESC && different < BURST_CHARACTERS; at++) {
		different += *at >= ' ' && !seen[*at];
		seen[*at] = true;
	}
	return different == BURST_CHARACTERS;
}

static size_t take_burst(Input *input, Key *key)
{
	input->in_burst = key->pasted = true;
	return input->bytes->len;
}

int64_t input_deadline(const Input *input)
{
	return input->bytes->len == 1 && input->bytes->str[0] == ESC ? input->last_ms + LONE_ESC_MS : 0;
}

bool input_next(Input *input, bool typing, Key *key)
{
	GString *bytes = input->bytes;
	*key = (Key){};
	if (!bytes->len || input_deadline(input) > clock_ms())
		return false;
	bool sequence = bytes->str[0] == ESC && (bytes->str[1] == '[' || bytes->str[1] == 'O');
	bool burst = !typing && bytes->str[0] != ESC && (input->in_burst || is_burst(bytes->str));
	size_t used = g_str_has_prefix(bytes->str, PASTE_BEGIN) ? take_paste(bytes, key)
	              : burst                                   ? take_burst(input, key)
	              : sequence                                ? take_sequence(bytes, key)
	                                                        : take_character(bytes, key);
	g_string_erase(bytes, 0, (gssize)used);
	return used > 0;
}
