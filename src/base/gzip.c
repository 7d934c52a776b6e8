#include <slipway/base/gzip.h>

#define ZLIB_CONST
#include <zlib.h>

constexpr int GZIP_WINDOW = MAX_WBITS + 16;

bool is_gzip(const GString *bytes)
{
	return g_str_has_prefix(bytes->str, "\x1f\x8b");
}

GString *gzip_pack(const GString *bytes)
{
	z_stream stream = { .next_in = (const Bytef *)bytes->str, .avail_in = bytes->len };
	deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
	GString *packed = g_string_set_size(g_string_new(nullptr), deflateBound(&stream, bytes->len));
	stream.next_out = (Bytef *)packed->str;
	stream.avail_out = packed->len;
	deflate(&stream, Z_FINISH);
	deflateEnd(&stream);
	return g_string_truncate(packed, stream.total_out);
}

Error *gzip_unpack(const GString *bytes, GString **out)
{
	g_autoptr(GString) plain = g_string_new(nullptr);
	z_stream stream = { .next_in = (const Bytef *)bytes->str, .avail_in = bytes->len };
	int status = inflateInit2(&stream, GZIP_WINDOW);
	while (status == Z_OK && plain->len <= GZIP_MAX_BYTES) {
		Bytef chunk[16384];
		stream.next_out = chunk;
		stream.avail_out = sizeof chunk;
		status = inflate(&stream, Z_NO_FLUSH);
		g_string_append_len(plain, (const char *)chunk, sizeof chunk - stream.avail_out);
		if (status == Z_STREAM_END && stream.avail_in > 0 && *stream.next_in)
			status = inflateReset(&stream); /* gzip files may be joined end to end */
	}
	inflateEnd(&stream);
	if (plain->len > GZIP_MAX_BYTES)
		return error_new(ERR_INVALID, "unpacks to more than the limit of %d MiB", GZIP_MAX_BYTES >> 20);
	if (status != Z_STREAM_END)
		return error_new(ERR_INVALID,
		                 is_gzip(bytes) ? "the gzip data is damaged or cut short" : "the data is not gzipped");
	*out = g_steal_pointer(&plain);
	return nullptr;
}
