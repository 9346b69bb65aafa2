// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The .dm-verity keyring, which the kernel's own target keeps for the keys that
 * may sign a root hash.
 *
 * That target does not export it, and it is linked into no other keyring, so it
 * can only be found by its serial number, which /proc/keys lists.  The caller
 * may have mounted anything there.  The file therefore only suggests numbers,
 * and whether to trust a keyring is decided from the keyring itself.
 */
#include <linux/fs.h>
#include <linux/key-type.h>
#include <linux/magic.h>

#include "dm/verity.h"

#ifdef VERITY_HAS_KEYRING

/* Each line of /proc/keys starts with a serial number of this many hex digits. */
#define VERITY_SERIAL_DIGITS	8

static struct key *verity_get_if_trusted(key_serial_t serial)
{
	struct key *key = key_lookup(serial);

	if (IS_ERR(key))
		return NULL;

	/*
	 * Every key that a program makes counts against a quota, whatever its
	 * name.  dm-verity trusts its keyring once that is sealed and has a key.
	 */
	if (key->type == &key_type_keyring && !strcmp(key->description, ".dm-verity") &&
	    !test_bit(KEY_FLAG_IN_QUOTA, &key->flags) && !key_validate(key) &&
	    READ_ONCE(key->restrict_link) && READ_ONCE(key->keys.nr_leaves_on_tree))
		return key;
	key_put(key);
	return NULL;
}

/* Return a reference to the keyring, or NULL if there is none to trust. */
struct key *verity_get_keyring(void)
{
	struct file *file = filp_open("/proc/keys", O_RDONLY | O_NONBLOCK, 0);
	unsigned int column = 0, serial = 0;
	struct key *keyring = NULL;
	loff_t pos = 0;
	char text[128];
	ssize_t n, i;

	if (IS_ERR(file))
		return NULL;

	while (!keyring && file_inode(file)->i_sb->s_magic == PROC_SUPER_MAGIC &&
	       (n = kernel_read(file, text, sizeof(text), &pos)) > 0) {
		for (i = 0; i < n && !keyring; i++) {
			if (column < VERITY_SERIAL_DIGITS)
				serial = serial << 4 | hex_to_bin(text[i]);
			else if (column == VERITY_SERIAL_DIGITS)
				keyring = verity_get_if_trusted(serial);
			column = text[i] == '\n' ? 0 : column + 1;
		}
	}
	filp_close(file, NULL);
	return keyring;
}

#else /* !VERITY_HAS_KEYRING */

struct key *verity_get_keyring(void)
{
	return NULL;
}

#endif /* VERITY_HAS_KEYRING */
