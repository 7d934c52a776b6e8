#include "packed.h"

#include <stdatomic.h>
#include <string.h>

constexpr int SLOT_BITS = 12;
constexpr int SHORTEST_MATCH = 16;

struct Sample {
	atomic_int references;
	size_t length;
	uint16_t places[1 << SLOT_BITS]; /* where each run of SHORTEST_MATCH bytes first starts, by its hash */
	char text[];
};

/* Packed text is a series of these, each followed by its own bytes, which come before those from the sample. */
typedef struct {
	uint16_t own, shared, offset;
} Piece;

static uint64_t word_at(const char *text)
{
	uint64_t word;
	memcpy(&word, text, sizeof word);
	return word;
}

static size_t slot_of(const char *text)
{
	const uint64_t mix = 0x9e3779b97f4a7c15;
	return ((word_at(text) * mix >> 29) + word_at(text + 8)) * mix >> (64 - SLOT_BITS);
}

Sample *sample_new(JsonSpan text)
{
	size_t length = MIN(text.length, UINT16_MAX);
	Sample *sample = g_malloc0(sizeof *sample + length);
	sample->references = 1;
	sample->length = length;
	memcpy(sample->text, text.text, length);
	for (size_t end = length; end >= SHORTEST_MATCH; end--)
		sample->places[slot_of(sample->text + end - SHORTEST_MATCH)] = end - SHORTEST_MATCH;
	return sample;
}

Sample *sample_ref(Sample *sample)
{
	sample->references++;
	return sample;
}

void sample_unref(Sample *sample)
{
	if (--sample->references == 0)
		g_free(sample);
}

static size_t shared_length(const Sample *sample, size_t offset, const char *text, size_t length)
{
	size_t limit = offset < sample->length ? MIN(length, sample->length - offset) : 0, same = 0;
	while (same + 8 <= limit && word_at(sample->text + offset + same) == word_at(text + same))
		same += 8;
	while (same < limit && sample->text[offset + same] == text[same])
		same++;
	return same;
}

/* expected is where the sample would go on if only a value of the same length had differed. */
static Piece next_piece(const Sample *sample, size_t expected, const char *text, size_t length)
{
	size_t own = 0, most = MIN(length, UINT16_MAX);
	for (; own < most && own + SHORTEST_MATCH <= length; own++) {
		const size_t offsets[] = { expected + own, sample->places[slot_of(text + own)] };
		for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
			size_t shared = shared_length(sample, offsets[i], text + own, length - own);
			if (shared >= SHORTEST_MATCH)
				return (Piece){ own, shared, offsets[i] };
		}
	}
	return (Piece){ .own = most };
}

void pack(const Sample *sample, JsonSpan text, GString *packed)
{
	Piece piece = {};
	for (size_t done = 0; done < text.length; done += piece.own + piece.shared) {
		piece = next_piece(sample, piece.offset + piece.shared, text.text + done, text.length - done);
		g_string_append_len(packed, (const char *)&piece, sizeof piece);
		g_string_append_len(packed, text.text + done, piece.own);
	}
}

char *unpack(const Sample *sample, const char *packed, size_t length)
{
	char *text = g_malloc(length);
	Piece piece;
	for (size_t done = 0; done < length; done += piece.own + piece.shared, packed += sizeof piece + piece.own) {
		memcpy(&piece, packed, sizeof piece);
		memcpy(text + done, packed + sizeof piece, piece.own);
		memcpy(text + done + piece.own, sample->text + piece.offset, piece.shared);
	}
	return text;
}
