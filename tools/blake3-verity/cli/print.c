// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A volume's description.  Scripts parse this, so every space is as in veritysetup 2.6. */
#include "cli.h"

void print_header(const struct image *img, bool with_root, bool json)
{
	const struct volume *v = &img->volume;
	const struct params *p = &v->params;
	bool fec_with_hash = device_same(&v->fec, &v->hash);
	char text[2 * MAX_SALT_SIZE + 1] = "";

	if (json) {
		json_print(with_root && img->origin != FROM_OPERANDS ? describe_image(img) :
			   describe_volume(json_object_new_object(), v, with_root));
		return;
	}
	fputs("VERITY header information for ", stdout);
	put_printable(v->hash.path, stdout);
	if (!v->no_superblock)
		uuid_unparse_lower(p->uuid, text);
	printf("\nUUID:            \t%s\n", text);
	printf("Hash type:       \t%" PRIu64 "\n", p->hash_type);
	printf("Data blocks:     \t%" PRIu64 "\n", p->data_blocks);
	printf("Data block size: \t%" PRIu64 "\n", p->data_block_size);
	printf("Hash blocks:     \t%" PRIu64 "\n", v->tree.end - v->tree.start);
	printf("Hash block size: \t%" PRIu64 "\n", p->hash_block_size);
	printf("Hash algorithm:  \tblake3\n");
	if (v->fec.path) {
		printf("FEC RS roots:   \t%" PRIu64 "\n", v->fec_roots);
		printf("FEC blocks:     \t%" PRIu64 "\n", v->fec_blocks);
	}
	printf("Salt:            \t%s\n",
	       p->salt_size ? hex_encode(text, p->salt, p->salt_size) : "-");
	if (with_root)
		printf("Root hash:      \t%s\n", hex_encode(text, v->root, DIGEST_SIZE));
	if (!v->hash_offset)
		printf("Hash device size: \t%" PRIu64 " [bytes]\n",
		       tree_end(v) + (fec_with_hash ? fec_end(v) - v->fec_offset : 0));
	if (v->fec.path && !v->fec_offset && !fec_with_hash)
		printf("FEC device size: \t%" PRIu64 " [bytes]\n", fec_end(v));
}
