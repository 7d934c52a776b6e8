#include <slipway/operations/orphans.h>

bool item_is_for_service(const Item *item)
{
	return g_regex_match_simple("^ccm-[0-9a-f]{12}$", item->label, 0, 0);
}
