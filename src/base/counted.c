#include <slipway/base/counted.h>

#include <glib.h>
#include <stdatomic.h>

typedef union {
	atomic_int references;
	max_align_t alignment;
} Header;

void *counted_new(size_t size)
{
	Header *header = g_malloc0(sizeof *header + size);
	atomic_init(&header->references, 1);
	return header + 1;
}

void *counted_ref(void *data)
{
	atomic_fetch_add(&((Header *)data - 1)->references, 1);
	return data;
}

void counted_unref(void *data, void (*clear)(void *data))
{
	Header *header = (Header *)data - 1;
	if (atomic_fetch_sub(&header->references, 1) > 1)
		return;
	clear(data);
	g_free(header);
}
