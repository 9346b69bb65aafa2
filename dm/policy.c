// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Signatures and security modules.  Choosing this target instead of the kernel's
 * own must never get a volume past a rule that would have stopped it there.
 */
#include <keys/user-type.h>
#include <linux/key.h>
#include <linux/kmod.h>
#include <linux/module.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/verification.h>

#include "dm/verity.h"

#ifdef CONFIG_DM_VERITY_VERIFY_ROOTHASH_SIG

/* Whether a boolean parameter of a module, which may be built in, is known to be off. */
static bool verity_parameter_is_off(struct module_kobject *owner, const char *name)
{
	struct kernfs_node *folder, *file = NULL;
	char *text = kzalloc(PAGE_SIZE, GFP_KERNEL);
	struct module_attribute *parameter;
	bool off = false;

	folder = sysfs_get_dirent(owner->kobj.sd, "parameters");
	if (folder)
		file = sysfs_get_dirent(folder, name);
	if (file && text) {
		parameter = container_of(file->priv, struct module_attribute, attr);
		off = parameter->show(parameter, owner, text) > 0 && text[0] == 'N';
	}
	sysfs_put(file);
	sysfs_put(folder);
	kfree(text);
	return off;
}

/* Pin dm-verity, or return NULL if it is neither built in nor fully loaded. */
static struct module_kobject *verity_get_stock_module(void)
{
	struct kobject *found = kset_find_obj(THIS_MODULE->mkobj.kobj.kset, "dm_verity");
	struct module_kobject *owner;

	if (!found)
		return NULL;
	owner = container_of(found, struct module_kobject, kobj);
	if ((!owner->mod || owner->mod->state == MODULE_STATE_LIVE) && try_module_get(owner->mod))
		return owner;
	kobject_put(found);
	return NULL;
}

static void verity_put_stock_module(struct module_kobject *owner)
{
	struct module *module = owner->mod;

	kobject_put(&owner->kobj);
	module_put(module);
}

/*
 * dm-verity does not export its require_signatures, so we ask the object behind
 * its file in sysfs.  Opening the file by name would believe whatever the caller
 * has mounted there.  If there is no answer, we take it that it is set.
 */
static bool verity_unsigned_is_allowed(void)
{
	struct module_kobject *owner;
	bool allowed;

	if (!IS_ENABLED(CONFIG_SYSFS))
		return false;

	/*
	 * modprobe gives it the options from the kernel's command line and
	 * modprobe.d.  Run that only if we must: it is on the root file system,
	 * which may be suspended until this table is loaded.
	 */
	owner = verity_get_stock_module();
	if (!owner && IS_MODULE(CONFIG_DM_VERITY)) {
		request_module("dm-verity");
		owner = verity_get_stock_module();
	}
	if (!owner)
		return false;

	allowed = verity_parameter_is_off(owner, "require_signatures");
	verity_put_stock_module(owner);
	return allowed;
}

/* Copy the payload of a user key, which its owner may change or revoke at any time. */
static void *verity_fetch_signature(const char *key_desc, size_t *size)
{
	struct key *key = request_key(&key_type_user, key_desc, NULL);
	const struct user_key_payload *payload;
	void *copy = ERR_PTR(-EKEYREVOKED);

	if (IS_ERR(key))
		return ERR_CAST(key);

	down_read(&key->sem);
	payload = user_key_payload_locked(key);
	if (payload) {
		*size = payload->datalen;
		copy = kmemdup(payload->data, *size, GFP_KERNEL) ?: ERR_PTR(-ENOMEM);
	}
	up_read(&key->sem);
	key_put(key);
	return copy;
}

static bool verity_wrong_keyring(int err)
{
	return err == -ENOKEY || err == -EKEYREJECTED;
}

/* Try the keyrings that dm-verity was built to trust, and then its own. */
static int verity_verify_signature(const char *text, const void *signature, size_t size)
{
	struct key *keyring = NULL;
	int err;

	if (IS_ENABLED(CONFIG_DM_VERITY_VERIFY_ROOTHASH_SIG_SECONDARY_KEYRING))
		keyring = VERIFY_USE_SECONDARY_KEYRING;
	err = verify_pkcs7_signature(text, strlen(text), signature, size, keyring,
				     VERIFYING_UNSPECIFIED_SIGNATURE, NULL, NULL);

	if (IS_ENABLED(CONFIG_DM_VERITY_VERIFY_ROOTHASH_SIG_PLATFORM_KEYRING) &&
	    verity_wrong_keyring(err))
		err = verify_pkcs7_signature(text, strlen(text), signature, size,
					     VERIFY_USE_PLATFORM_KEYRING,
					     VERIFYING_UNSPECIFIED_SIGNATURE, NULL, NULL);

	keyring = verity_wrong_keyring(err) ? verity_get_keyring() : NULL;
	if (keyring)
		err = verify_pkcs7_signature(text, strlen(text), signature, size, keyring,
					     VERIFYING_UNSPECIFIED_SIGNATURE, NULL, NULL);
	key_put(keyring);
	return err;
}

/* A signature covers the root hash as the table spells it, which is @root_hex. */
int verity_check_signature(struct verity_volume *v, const char *root_hex)
{
	void *signature;
	size_t size = 0;
	int err;

	if (!v->key_desc) {
		if (verity_unsigned_is_allowed())
			return 0;
		return verity_refuse(v, -ENOKEY,
				     "Root hash is not signed, and dm_verity.require_signatures is set or dm-verity cannot be loaded");
	}

	signature = verity_fetch_signature(v->key_desc, &size);
	if (IS_ERR(signature))
		return verity_refuse(v, PTR_ERR(signature),
				     "Cannot read the key that root_hash_sig_key_desc names");

	err = verity_verify_signature(root_hex, signature, size);
	if (err) {
		kfree(signature);
		return verity_refuse(v, err, "Root hash verification failed");
	}
	v->signature = signature;
	v->signature_size = size;
	return 0;
}

#else /* !CONFIG_DM_VERITY_VERIFY_ROOTHASH_SIG */

int verity_check_signature(struct verity_volume *v, const char *root_hex)
{
	if (!v->key_desc)
		return 0;
	return verity_refuse(v, -EINVAL,
			     "root_hash_sig_key_desc needs CONFIG_DM_VERITY_VERIFY_ROOTHASH_SIG");
}

#endif /* CONFIG_DM_VERITY_VERIFY_ROOTHASH_SIG */

/*
 * IPE keeps a root hash and a signature for each device, and a new table has to
 * replace both: an unsigned volume must not inherit the signature of the last.
 * If this fails, the device stays suspended.
 */
int verity_tell_security_modules(struct dm_target *ti)
{
	int err = 0;
#ifdef VERITY_HAS_LSM_HOOK
	struct block_device *bdev = dm_disk(dm_table_get_md(ti->table))->part0;
	struct verity_volume *v = ti->private;
	const struct dm_verity_digest root = {
		.alg		= "blake3",
		.digest		= v->root,
		.digest_len	= BLAKE3_HASH_SIZE,
	};

	err = security_bdev_setintegrity(bdev, LSM_INT_DMVERITY_SIG_VALID, v->signature,
					 v->signature_size) ?:
	      security_bdev_setintegrity(bdev, LSM_INT_DMVERITY_ROOTHASH, &root, sizeof(root));
	if (err) {
		security_bdev_setintegrity(bdev, LSM_INT_DMVERITY_SIG_VALID, NULL, 0);
		security_bdev_setintegrity(bdev, LSM_INT_DMVERITY_ROOTHASH, NULL, 0);
	}
#endif
	return err;
}
