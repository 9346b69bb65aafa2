// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* dump: show a superblock, or the line with which systemd opens an image. */
#include "cmd.h"

/* systemd takes a path, or a tag such as PARTUUID=, and does not run in this folder. */
static const char *absolute(const char *name, const char *option)
{
	if (*name == '/' || (strchr(name, '=') && access(name, F_OK)))
		return name;
	return table_field(xasprintf("%s/%s", (char *)allocated(get_current_dir_name()), name),
			   option);
}

static void print_veritytab(const struct options *opt, const struct image *img)
{
	const char *name = table_field(opt->given[OPT_VERITYTAB], "--veritytab");
	struct device_names as = name_devices(opt, img, BY_UDEV_LINK);
	const char *hash = absolute(as.hash, "--hash-as");
	__autofree char *options = open_options(img, hash, !opt->given[OPT_UNSIGNED]);

	if (strchr(name, '/') || *name == '#')
		die_usage(EXIT_PARAMS, "the name '%s' must have no slash, and no # in front", name);
	if (opt->readahead)
		append(&options, ",", "readahead=%" PRIu64, opt->readahead);
	printf("%s %s %s %s%s%s\n", name, absolute(as.data, "--data-as"), hash,
	       digest_hex(img->volume.root), options ? " " : "", options ?: "");
}

void cmd_dump(const struct options *opt)
{
	const char *for_line = any_given(opt, OPT(DATA_AS) | OPT(UNSIGNED) | OPT(READAHEAD));
	const char *line = opt->given[OPT_VERITYTAB];
	struct image *img = named_image(opt);
	struct volume *v = &img->volume;

	if (for_line && !line)
		die_usage(EXIT_PARAMS, "--%s does not go with dump, unless with --veritytab",
			  for_line);
	if (line && opt->given[OPT_JSON])
		die_usage(EXIT_PARAMS, "choose one of --veritytab and --json");
	if (v->no_superblock)
		die_usage(EXIT_PARAMS, "with --no-superblock there is nothing to dump");
	/* An image with partitions shows its root hash only if something vouches for that. */
	if (img->origin == FROM_OPERANDS && !v->hash_offset)
		load_gpt(img, v->hash.path, &opt->cred);
	if (img->origin == FROM_MANIFEST || (img->origin == FROM_GPT && line))
		trust_require(img, &opt->cred);
	else if (img->origin == FROM_GPT)
		trust_find(img, &opt->cred);
	else if (opt->cred.certs.count || opt->cred.root_file || line)
		die_usage(EXIT_PARAMS, "%s has no partitions, and so no root hash: give --manifest",
			  v->hash.path);

	volume_open(v, O_RDONLY, img->origin != FROM_OPERANDS);
	image_require_superblock(img);
	if (img->trust != TRUST_NONE)
		require_root(v, opt->flags);
	if (line)
		print_veritytab(opt, img);
	else
		print_header(img, img->trust != TRUST_NONE, opt->given[OPT_JSON]);
}
