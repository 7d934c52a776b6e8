#include <slipway/base/util.h>
#include <slipway/cli/cli.h>

int main(int argc, char **argv)
{
	base_init();
	return cli_main(argc, argv);
}
