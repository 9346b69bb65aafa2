// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What happens when a block is corrupt or unreadable.  Other programs parse
 * these messages, uevents and reboot reasons, so they are dm-verity's.
 */
#include <linux/kobject.h>
#include <linux/reboot.h>

#include "dm/verity.h"

/* Later corruption is acted on, but no longer logged. */
#define VERITY_MAX_REPORTS	100

/* During a shutdown, reads fail because the disks are being turned off. */
bool verity_is_shutting_down(void)
{
	return system_state == SYSTEM_HALT || system_state == SYSTEM_POWER_OFF ||
	       system_state == SYSTEM_RESTART;
}

static void verity_stop_machine(bool with_panic, bool with_restart, char *reason)
{
	static atomic_t restarting;

	if (verity_is_shutting_down())
		return;

	if (with_panic)
		panic("%s", reason);
	if (with_restart && !atomic_xchg(&restarting, 1))
		kernel_restart(reason);
}

static void verity_announce(struct verity_volume *v, enum verity_block_kind kind, u64 block)
{
	s64 earlier = atomic64_fetch_inc(&v->corrupt_blocks);
	struct gendisk *disk = dm_disk(dm_table_get_md(v->ti->table));
	char variable[48], *environment[] = { variable, NULL };

	if (earlier >= VERITY_MAX_REPORTS)
		return;

	DMERR_LIMIT("%s: %s block %llu is corrupted", v->data_dev->name,
		    kind == VERITY_DATA_BLOCK ? "data" : "metadata", block);
	if (earlier == VERITY_MAX_REPORTS - 1) {
		DMERR("%s: reached maximum errors", v->data_dev->name);
		dm_audit_log_ti(AUDIT_DM_EVENT, DM_MSG_PREFIX, "max-corrupted-errors", v->ti, 0);
	}

	snprintf(variable, sizeof(variable), "DM_VERITY_ERR_BLOCK_NR=%d,%llu", kind, block);
	kobject_uevent_env(&disk_to_dev(disk)->kobj, KOBJ_CHANGE, environment);
}

/* Return -EBADMSG, or 0 if the table says to use the block all the same. */
int verity_report_corruption(struct verity_request *req, enum verity_block_kind kind, u64 number)
{
	struct verity_volume *v = req->v;

	verity_announce(v, kind, number);
	if (verity_has(v, VERITY_IGNORE_CORRUPTION))
		return 0;

	/* Even for a corrupt hash block, the record names the data block that needed it. */
	dm_audit_log_bio(DM_MSG_PREFIX,
			 kind == VERITY_DATA_BLOCK ? "verify-data" : "verify-metadata",
			 req->bio, verity_block_at(v, &req->next), 0);
	verity_stop_machine(verity_has(v, VERITY_PANIC_ON_CORRUPTION),
			    verity_has(v, VERITY_RESTART_ON_CORRUPTION),
			    "dm-verity device corrupted");
	return -EBADMSG;
}

void verity_report_io_error(struct verity_request *req)
{
	/* A device may turn down readahead merely because it is busy. */
	if (req->bio->bi_opf & REQ_RAHEAD)
		return;

	verity_stop_machine(verity_has(req->v, VERITY_PANIC_ON_ERROR),
			    verity_has(req->v, VERITY_RESTART_ON_ERROR),
			    "dm-verity device has I/O error");
}

/* The status line has to be dm-verity's, so the counts are the answer to a message. */
int verity_message(struct dm_target *ti, unsigned int argc, char **argv, char *result,
		   unsigned int maxlen)
{
	struct verity_volume *v = ti->private;
	unsigned int sz = 0;

	if (argc != 1 || strcmp(argv[0], "counters")) {
		DMERR("The only message is \"counters\"");
		return -EINVAL;
	}
	DMEMIT("corrupt_blocks=%lld corrected_blocks=%lld", atomic64_read(&v->corrupt_blocks),
	       atomic64_read(&v->corrected_blocks));
	/* This says that there is a result. */
	return 1;
}
