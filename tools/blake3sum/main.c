// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* blake3sum: print checksums or check them, as b3sum does, or audit folders. */
#include "afalg.h"
#include "sum.h"

int main(int argc, char **argv)
{
	static const char *const standard_input[] = { "-", NULL };
	static const char *const this_folder[] = { ".", NULL };
	const char *const *names;
	char **words;

	tool_init();
	words = read_settings(argc, argv);
	if (opt.kernel)
		kcapi_md_destroy(afalg_require(opt.algorithm, opt.key, opt.key_len));

	names = (const char *const *)words;
	if (!*names && !opt.files_from)
		names = opt.recursive ? this_folder : standard_input;
	return finish(opt.audit ? audit_folders(names) :
		      opt.check ? check_lists(names) : print_sums(names));
}
