/* Linode kinds that slipway does not create, and can only clean up. */
#include <slipway/reconcile/account.h>

#define GROUP ".infrastructure.cluster.x-k8s.io"
constexpr int DETACH_POLL_MS = 3000;

static Error *delete_item(Pass *pass)
{
	return owned_delete(pass, *(const ItemType *)pass->step->data);
}

static Error *read_holding(Pass *pass, ItemType type, Holding **out)
{
	Account *account = nullptr;
	if (str_eq(object_annotation(pass->object, ANNOTATION_CLEANED), pass->uid))
		return nullptr;
	TRY(pass_account(pass, &account));
	return holding_read(account, pass->store, pass->object, type, out);
}

static Error *delete_vpc(Pass *pass)
{
	if (json_get_bool(pass->object, "spec.retain", false)) {
		pass_note(pass, "kept, as spec.retain asks");
		return nullptr;
	}
	g_autoptr(Holding) holding = nullptr;
	TRY(read_holding(pass, ITEM_VPC, &holding));
	ARRAY_EACH(const Item, vpc, holding ? holding->owned : nullptr)
		if (vpc->attached[0])
			return error_retry_after(
			    error_new(ERR_WAITING, "instance %s is still attached to %s", vpc->attached[0], item_text(vpc).text),
			    DETACH_POLL_MS);
	return owned_delete(pass, ITEM_VPC);
}

static Error *delete_bucket(Pass *pass)
{
	if (!json_get_bool(pass->object, "spec.forceDeleteBucket", false)) {
		pass_note(pass, "kept, since spec.forceDeleteBucket is not set");
		return nullptr;
	}
	Error *err = owned_delete(pass, ITEM_BUCKET);
	return error_is(err, ERR_FAILED) ? error_hint(err, "slipway does not empty this bucket: delete its objects first")
	                                 : err;
}

/* A bucket holds the object of its key by a finalizer that is its own bare name. */
static Error *release_key(Pass *pass)
{
	const cJSON *reference = json_get(pass->object, "spec.accessKeyRef");
	Ref ref = REF(KIND_LINODE_OBJECT_STORAGE_KEY, json_get_str(reference, "namespace", pass->ref.namespace),
	              json_get_str(reference, "name", nullptr));
	g_autoptr(cJSON) key = nullptr;
	TRY(store_find(pass->store, ref, &key));
	return key ? store_remove_finalizer(pass->store, &key, pass->ref.name) : nullptr;
}

const Reconciler linode_vpc_reconciler = {
	.kind = KIND_LINODE_VPC,
	.finalizer = "linodevpc" GROUP,
	.old_finalizers = linode_old_finalizers,
	.steps = (const Step[]){ { .include = account_steps }, { .name = "VPC", .cleanup = delete_vpc }, {} },
	.cleanup_only = true,
};

const Reconciler linode_placement_group_reconciler = {
	.kind = KIND_LINODE_PLACEMENT_GROUP,
	.finalizer = "linodeplacementgroup" GROUP,
	.old_finalizers = linode_old_finalizers,
	.steps =
	    (const Step[]){
	        { .include = account_steps },
	        { .name = "Placement group", .cleanup = delete_item, .data = &(const ItemType){ ITEM_PLACEMENT_GROUP } },
	        {},
	    },
	.cleanup_only = true,
};

const Reconciler linode_storage_key_reconciler = {
	.kind = KIND_LINODE_OBJECT_STORAGE_KEY,
	.finalizer = "linodeobjectstoragekey" GROUP,
	.old_finalizers = linode_old_finalizers,
	.steps =
	    (const Step[]){
	        { .include = account_steps },
	        { .name = "Key", .cleanup = delete_item, .data = &(const ItemType){ ITEM_STORAGE_KEY } },
	        {},
	    },
	.cleanup_only = true,
};

const Reconciler linode_storage_bucket_reconciler = {
	.kind = KIND_LINODE_OBJECT_STORAGE_BUCKET,
	.finalizer = "linodeobjectstoragebucket" GROUP,
	.old_finalizers = linode_old_finalizers,
	.steps =
	    (const Step[]){
	        { .include = account_steps },
	        { .name = "Hold on the key", .cleanup = release_key },
	        { .name = "Bucket", .cleanup = delete_bucket },
	        {},
	    },
	.cleanup_only = true,
};
