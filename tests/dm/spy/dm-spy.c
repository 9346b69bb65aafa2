// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * START LENGTH spy DEVICE OFFSET as-is|softirq|hardirq|worker|late
 *
 * A linear target that completes reads in the context that its table names, as
 * different disks do, or in a worker some seconds late.  Its status gives the
 * reads in flight, and then what it has seen since the last status: the highest
 * and the lowest I/O priority, and how many reads came back to it in a hard
 * interrupt, in a softirq and in a task.
 */
#include <linux/device-mapper.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/module.h>

enum { AS_IS, SOFTIRQ, HARDIRQ, WORKER, LATE };
static const char *const modes[] = { "as-is", "softirq", "hardirq", "worker", "late" };

struct spy {
	struct dm_dev *dev;
	u64 offset;
	int mode;
	struct llist_head done;
	struct tasklet_struct softirq;
	struct irq_work hardirq;
	struct delayed_work worker;

	raw_spinlock_t lock;		/* protects all that follows */
	unsigned int in_flight;
	struct seen {
		unsigned int highest, lowest, hardirqs, softirqs, tasks;
	} seen;
};

struct spy_read {
	struct llist_node node;
	struct bio *bio;		/* set while the read is held back */
};

static void spy_complete(struct spy *spy)
{
	struct spy_read *read, *next;

	llist_for_each_entry_safe(read, next, llist_reverse_order(llist_del_all(&spy->done)), node)
		bio_endio(read->bio);
}

static void spy_softirq(struct tasklet_struct *softirq)
{
	spy_complete(container_of(softirq, struct spy, softirq));
}

static void spy_hardirq(struct irq_work *hardirq)
{
	spy_complete(container_of(hardirq, struct spy, hardirq));
}

static void spy_worker(struct work_struct *worker)
{
	spy_complete(container_of(worker, struct spy, worker.work));
}

static int spy_map(struct dm_target *ti, struct bio *bio)
{
	struct spy_read *read = dm_per_bio_data(bio, sizeof(*read));
	struct spy *spy = ti->private;
	unsigned long flags;

	raw_spin_lock_irqsave(&spy->lock, flags);
	spy->in_flight++;
	spy->seen.highest = max_t(unsigned int, spy->seen.highest, bio->bi_ioprio);
	spy->seen.lowest = min_t(unsigned int, spy->seen.lowest, bio->bi_ioprio);
	raw_spin_unlock_irqrestore(&spy->lock, flags);

	read->bio = NULL;
	bio_set_dev(bio, spy->dev->bdev);
	bio->bi_iter.bi_sector = spy->offset + dm_target_offset(ti, bio->bi_iter.bi_sector);
	return DM_MAPIO_REMAPPED;
}

static int spy_end_io(struct dm_target *ti, struct bio *bio, blk_status_t *status)
{
	struct spy_read *read = dm_per_bio_data(bio, sizeof(*read));
	struct spy *spy = ti->private;
	unsigned long flags;

	if (spy->mode == AS_IS || read->bio) {
		raw_spin_lock_irqsave(&spy->lock, flags);
		spy->in_flight--;
		if (in_hardirq())
			spy->seen.hardirqs++;
		else if (in_serving_softirq())
			spy->seen.softirqs++;
		else
			spy->seen.tasks++;
		raw_spin_unlock_irqrestore(&spy->lock, flags);
		return DM_ENDIO_DONE;
	}

	/* From here on the read may complete, so spy_dtr() waits for this section. */
	rcu_read_lock();
	read->bio = bio;
	llist_add(&read->node, &spy->done);
	if (spy->mode == SOFTIRQ)
		tasklet_schedule(&spy->softirq);
	else if (spy->mode == HARDIRQ)
		irq_work_queue(&spy->hardirq);
	else
		schedule_delayed_work(&spy->worker, spy->mode == LATE ? 3 * HZ : 0);
	rcu_read_unlock();
	return DM_ENDIO_INCOMPLETE;
}

static void spy_status(struct dm_target *ti, status_type_t type, unsigned int flags, char *result,
		       unsigned int maxlen)
{
	struct spy *spy = ti->private;
	unsigned int sz = 0;

	*result = 0;
	if (type != STATUSTYPE_INFO)
		return;
	raw_spin_lock_irq(&spy->lock);
	DMEMIT("%u %x %x %u %u %u", spy->in_flight, spy->seen.highest, spy->seen.lowest,
	       spy->seen.hardirqs, spy->seen.softirqs, spy->seen.tasks);
	spy->seen = (struct seen){ .lowest = UINT_MAX };
	raw_spin_unlock_irq(&spy->lock);
}

static int spy_ctr(struct dm_target *ti, unsigned int argc, char **argv)
{
	int mode = argc == 3 ? match_string(modes, ARRAY_SIZE(modes), argv[2]) : -EINVAL;
	struct spy *spy = kzalloc(sizeof(*spy), GFP_KERNEL);

	if (!spy || mode < 0 || kstrtou64(argv[1], 10, &spy->offset) ||
	    dm_get_device(ti, argv[0], dm_table_get_mode(ti->table), &spy->dev)) {
		kfree(spy);
		return -EINVAL;
	}
	spy->mode = mode;
	spy->seen.lowest = UINT_MAX;
	raw_spin_lock_init(&spy->lock);
	tasklet_setup(&spy->softirq, spy_softirq);
	init_irq_work(&spy->hardirq, spy_hardirq);
	INIT_DELAYED_WORK(&spy->worker, spy_worker);
	ti->per_io_data_size = sizeof(struct spy_read);
	ti->private = spy;
	return 0;
}

static void spy_dtr(struct dm_target *ti)
{
	struct spy *spy = ti->private;

	synchronize_rcu_expedited();
	tasklet_kill(&spy->softirq);
	irq_work_sync(&spy->hardirq);
	cancel_delayed_work_sync(&spy->worker);
	dm_put_device(ti, spy->dev);
	kfree(spy);
}

static int spy_iterate_devices(struct dm_target *ti, iterate_devices_callout_fn fn, void *data)
{
	struct spy *spy = ti->private;

	return fn(ti, spy->dev, spy->offset, ti->len, data);
}

static struct target_type spy_target = {
	.name		= "spy",
	.version	= { 1, 0, 0 },
	.module		= THIS_MODULE,
	.ctr		= spy_ctr,
	.dtr		= spy_dtr,
	.map		= spy_map,
	.end_io		= spy_end_io,
	.status		= spy_status,
	.iterate_devices = spy_iterate_devices,
};

module_driver(spy_target, dm_register_target, dm_unregister_target);

MODULE_DESCRIPTION("Device-mapper target that watches and delays reads, for tests");
MODULE_LICENSE("Dual MIT/GPL");
