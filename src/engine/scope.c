/* State that steps keep for a pass, or for the engine's life. */
#include "internal.h"

typedef struct {
	const ScopeType *type;
	void *data;
} Scope;

static void scope_free(void *data)
{
	Scope *scope = data;
	if (scope->type->clear)
		scope->type->clear(scope->data);
	g_free(scope->data);
	g_free(scope);
}

GPtrArray *scopes_new()
{
	return g_ptr_array_new_with_free_func(scope_free);
}

static void *scope_of(GPtrArray *scopes, const ScopeType *type)
{
	ARRAY_EACH(Scope, scope, scopes)
		if (scope->type == type)
			return scope->data;
	Scope scope = { type, g_malloc0(type->size) };
	if (type->init)
		type->init(scope.data);
	/* The newest goes first, since it may rest on older ones. */
	g_ptr_array_insert(scopes, 0, g_memdup2(&scope, sizeof scope));
	return scope.data;
}

void *pass_scope(Pass *pass, const ScopeType *type)
{
	return scope_of(((Walk *)pass)->scopes, type);
}

void *engine_scope(Engine *engine, const ScopeType *type)
{
	LOCKED(&engine->lock);
	return scope_of(engine->scopes, type);
}
