/* Resources of any cloud: routes, create, update and delete, driven by the cloud's kinds.yaml. Each kind there has:
 *
 *   path      below the API's root, or below a resource of the kind named by parent. None: it has no route
 *   verbs     which of list, create, get, update and delete it takes; all, if left out
 *   fields    its rules (rules.h)
 *   initial   the fields that no request sets
 *   linked    what its deletion does to records that link to it: [{kind, link}] removes them, unless the entry has
 *             refuse (the cloud's words) or clear (a field to set to null). link defaults to @parent
 *   part      true if it is only a part of another resource, and so never a leftover
 *   segments  how many path segments its id takes, if not one
 *   missing   the words of its 404, and quota those for a full quota, where they are not the usual
 *
 * A kind that the cloud's catalogue.yaml lists is public and read-only. What data cannot say is in a Behaviour. */
#pragma once

#include "forward.h"
#include "net.h"
#include "rules.h"
#include "settings.h"

typedef bool Hook(Call *call, Record *record, const cJSON *body);

typedef struct {
	const char *method, *name; /* the last segment of the path */
	Hook *run;
} Action;

/* Everything but the kind is optional. A hook may refuse after changing records: the request is undone whole. */
typedef struct {
	const char *kind;
	char *(*identify)(const Call *call,
	                  const cJSON *body); /* for an id that the cloud does not count out; such a create is repeatable */
	Hook *created, *deleting;
	Hook *changed; /* after a create or an update */
	void (*render)(const Record *record, cJSON *view);
	const Action *actions; /* ends with an empty row */
	const Frontend *frontend;
} Behaviour;

typedef struct Kind Kind;

typedef struct {
	const char *kinds, *catalogue; /* assets */
	const Behaviour *const *behaviours;
	const char *id_field, *update_method, *not_found;
	const char *fixed_field; /* the refusal for changing one; null where that is ignored */
	cJSON *(*new_id)(const Kind *kind);
	void (*stamp)(Record *record, bool created);
	void (*render)(const Record *record, cJSON *view); /* optional; before the kind's own */
	bool (*reply_list)(Call *call, const Kind *kind, const Record *parent);
} Cloud;

struct Kind {
	const char *name;
	const cJSON *spec;
	const Cloud *cloud;
	const Behaviour *behaviour;
	bool public;
};

void cloud_register(const Cloud *cloud);
/* Null for the sandbox's own records. */
const Kind *kind_named(const char *name);
/* The top-level kind that a path below the API's root leads into, or null. */
const Kind *kind_at(const Cloud *cloud, const char *path);
/* Answers a request on a path that kind_at gave this kind for. */
bool resource_serve(Call *call, const Kind *kind, const char *path);
/* What a list of this kind holds for the caller. parent may be null. */
GPtrArray *resource_list(const Call *call, const Kind *kind, const Record *parent);

/* Null when refused. */
Record *resource_create(Call *call, const char *kind, const Record *parent, const cJSON *body);
/* Creates one for each element of a list in the body. */
bool resource_create_each(Call *call, const char *kind, const Record *parent, const cJSON *body, const char *field);
bool resource_update(Call *call, Record *record, const cJSON *body);
bool resource_delete(Call *call, Record *record);
/* As clients see it. The caller owns these. */
cJSON *resource_render(const Record *record);
cJSON *resource_render_linked(const Record *target, const char *kind, const char *link);
