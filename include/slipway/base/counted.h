/* Memory that threads share by counting references. GLib's counted boxes are not used: ThreadSanitizer cannot see that
 * their counts order a last use before the free. */
#pragma once

#include <stddef.h>

/* Zeroed, with one reference. */
void *counted_new(size_t size);
void *counted_ref(void *data);
/* With the last reference, calls clear and frees it. */
void counted_unref(void *data, void (*clear)(void *data));
