// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3sum: print checksums or check them, as b3sum does. */
#include "afalg.h"
#include "sum.h"

int main(int argc, char **argv)
{
	static const char *const standard_input[] = { "-", NULL };
	const char *const *names;
	char **words;

	tool_init();
	words = read_settings(argc, argv);
	if (opt.kernel)
		kcapi_md_destroy(afalg_require(opt.algorithm, opt.key, opt.key_len));

	names = *words ? (const char *const *)words : standard_input;
	return finish(opt.check ? check_lists(names) : print_sums(names));
}
