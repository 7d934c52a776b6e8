/* One life's store and cloud account, and what must be true of them. */
#pragma once

#include "support/harbour.h"
#include "support/lab.h"

typedef struct {
	const HarbourCloud *cloud;
	Lab *lab; /* Null for the local store */
	const char *namespace;
} World;
/* Set it, then call world_begin, which fills the account with other people's resources. */
extern World world;
void world_begin();

/* The object as it is now, which lasts until the program ends; or null. */
const cJSON *world_object(const char *kind, const char *name);
/* The resources of a kind, as sandbox_dump names it, that are not other people's. */
cJSON *world_resources(const cJSON *dump, const char *kind);

/* Any thread may call these two. What they find wrong fails the next assert_world_is_safe. */
/* Someone else annotates every object. */
void world_edit_objects();
/* Just before slipway deletes this path: the resource's owner must still have its finalizer. */
void world_check_deletion(const char *path);

/* True whenever slipway stops, however it does: the store opens whole, each resource has an owner that a finalizer
 * holds, and other people's resources and edits are as they left them. */
void assert_world_is_safe();
/* No object is left with a finalizer, and no resource but other people's. */
void assert_world_is_empty();
