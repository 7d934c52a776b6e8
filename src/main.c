#include <slipway/base/util.h>

int main(void)
{
	base_init();
	return 0;
}
