// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Sequences of calls to the real shash driver.  A model says for each call whether
 * it must succeed, must fail, or may do either; any digest must be right.
 */
#include <stdlib.h>

#include "fuzz.h"

#define BOUND		(255 * KIB)

/* Plain, keyed and derived, in the order of the driver's algorithms. */
static struct tfm {
	struct crypto_shash *shash;
	struct ref_hash ref;
} tfms[3];

/**
 * struct model - what a descriptor or an exported state should hold
 * @live: whether it holds a stream at all
 * @copied: it may share a slot with a copy, and so lose it
 * @starved: an allocation failed when it needed a slot
 * @rekeyed: it met another key than its own
 * @ref: the mode and key that it began under
 * @in: its input
 * @len: how much of that it has absorbed
 */
struct model {
	bool live;
	bool copied;
	bool starved;
	bool rekeyed;
	struct ref_hash ref;
	const u8 *in;
	size_t len;
};

static struct stream {
	struct shash_desc *desc;
	struct tfm *tfm;
	struct model model;
} streams[4];

static struct {
	u8 *bytes;
	struct model model;
} exported;

/* checkpatch: ignore MACRO_ARG_PRECEDENCE */
#define CALL(stream, op, ...)	((stream)->desc->tfm->alg->op(__VA_ARGS__))

static bool same_key(const struct ref_hash *x, const struct ref_hash *y)
{
	return x->mode == y->mode && !memcmp(x->key, y->key, sizeof(x->key));
}

/* Judge a call that asks for a result, and return whether it succeeded. */
static bool judge(struct stream *stream, int err)
{
	struct model *model = &stream->model;

	model->rekeyed |= !same_key(&model->ref, &stream->tfm->ref);
	if (!model->live) {
		expect(err == -EINVAL);
	} else if (err == -ESTALE) {
		expect(model->copied);
		events[STALE_COPY]++;
	} else if (err == -ENOMEM) {
		expect(model->starved);
		events[NO_MEMORY]++;
	} else {
		expect(err == (model->rekeyed ? -EKEYREJECTED : 0));
	}
	return !err;
}

static void set_key(struct tfm *tfm, unsigned int choice)
{
	const u8 *key = noise + choice % 2;
	size_t len = choice < 6 ? 32 : 31 + choice % 2 * 2000;
	int err = tfm->shash->alg->setkey(tfm->shash, key, len);

	expect(err == (tfm == &tfms[2] || len == 32 ? 0 : -EINVAL));
	if (!err)
		tfm->ref = tfm == &tfms[2] ? ref_derive_key(key, len) : ref_keyed(key);
}

/* Most streams share the first tfm, where they compete for slots. */
static void choose_tfm(struct stream *stream)
{
	unsigned int choice = take(8);

	stream->tfm = &tfms[choice < ARRAY_SIZE(tfms) ? choice : 0];
	stream->desc->tfm = stream->tfm->shash;
}

static void model_restart(struct stream *stream)
{
	stream->model = (struct model) {
		.live	= true,
		.ref	= stream->tfm->ref,
		.in	= random_input(2 * STREAM_LIMIT),
	};
}

static void restart(struct stream *stream)
{
	unsigned long requests = kernel.requests;

	model_restart(stream);
	expect(!CALL(stream, init, stream->desc) && kernel.requests == requests);
}

/* Leave the stream where it is, and start another at a new address. */
static void abandon(struct stream *stream)
{
	struct shash_desc *old = stream->desc;

	stream->desc = malloc(sizeof(*old) + kernel.algs->descsize);
	memcpy(stream->desc->ctx, noise, kernel.algs->descsize);
	stream->desc->tfm = stream->tfm->shash;
	free(old);
	restart(stream);
}

static void update(struct stream *stream, size_t len)
{
	struct model *model = &stream->model;
	struct mock_kernel before = kernel;

	len = min(len, STREAM_LIMIT - model->len);
	expect(!CALL(stream, update, stream->desc, model->in + model->len, len));
	model->starved |= model->len <= BOUND && kernel.failed > before.failed;
	model->rekeyed |= !same_key(&model->ref, &stream->tfm->ref);
	model->len += len;
	expect(model->len > BOUND || kernel.requests == before.requests);
}

static void finish(struct stream *stream, unsigned int how)
{
	struct model *model = &stream->model;
	size_t len = how ? take_len(STREAM_LIMIT) : 0;
	u8 digest[32] = {};
	int err;

	if (how == 0) {
		err = CALL(stream, final, stream->desc, digest);
	} else if (how == 1) {
		err = CALL(stream, finup, stream->desc, model->in + model->len, len, digest);
	} else {
		model_restart(stream);
		err = CALL(stream, digest, stream->desc, model->in, len, digest);
	}
	if (judge(stream, err)) {
		expect_output(&model->ref, model->in, model->len + len, 0, digest, 32);
		events[model->len > BOUND ? LONG_DIGEST : DIGEST]++;
	} else {
		expect_filled(digest, 0, 32);
	}
	model->live = false;
}

static void copy(struct stream *to, struct stream *from)
{
	if (to == from)
		return;
	from->model.copied |= from->model.len > BOUND;
	memcpy(to->desc, from->desc, sizeof(*to->desc) + kernel.algs->descsize);
	to->tfm = from->tfm;
	to->model = from->model;
}

static void export(struct stream *stream)
{
	int err = CALL(stream, export, stream->desc, exported.bytes + 1);

	if (err == -EOVERFLOW)
		expect(stream->model.live && stream->model.len > BOUND);
	else if (judge(stream, err))
		exported.model = stream->model;
	expect(err || stream->model.len <= BOUND);
}

static void import(struct stream *stream)
{
	unsigned long requests = kernel.requests;
	int err = CALL(stream, import, stream->desc, exported.bytes + 1);

	expect(kernel.requests == requests);
	stream->model = exported.model;
	stream->model.live = judge(stream, err);
	events[IMPORT] += !err;
}

void shash_begin(void)
{
	/* Memory that is short from the start brings lost streams within easy reach. */
	kernel.failures = take(4) ? 0 : ~0U;
	exported.bytes = calloc(1, kernel.algs->statesize + 1);
	exported.model = (struct model) { .in = noise };

	for (size_t i = 0; i < ARRAY_SIZE(tfms); i++) {
		const struct shash_alg *alg = &kernel.algs[i];

		tfms[i].shash = calloc(1, sizeof(*tfms[i].shash) + alg->base.cra_ctxsize);
		tfms[i].shash->alg = alg;
		tfms[i].ref = ref_plain();
		expect(!alg->init_tfm(tfms[i].shash));
		if (!(alg->base.cra_flags & CRYPTO_ALG_OPTIONAL_KEY))
			set_key(&tfms[i], 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		streams[i].tfm = &tfms[0];
		abandon(&streams[i]);
	}
}

void shash_step(void)
{
	struct stream *stream = &streams[take(ARRAY_SIZE(streams))];

	switch (take(16)) {
	case 0:
		choose_tfm(stream);
		restart(stream);
		break;
	case 1:
		abandon(stream);
		break;
	case 2:
		copy(stream, &streams[take(ARRAY_SIZE(streams))]);
		break;
	case 3:
		export(stream);
		break;
	case 4:
		choose_tfm(stream);
		import(stream);
		break;
	case 5:
		finish(stream, take(3));
		break;
	case 6:
		set_key(&tfms[take(ARRAY_SIZE(tfms))], take(8));
		break;
	case 7:
		kernel.failures = take(256);
		break;
	case 8:
		/* Short of the bound, at it, or beyond. */
		if (stream->model.len < BOUND - 2)
			update(stream, BOUND - 2 - stream->model.len + take(8));
		break;
	case 9:
		for (unsigned int pages = take(20); pages; pages--)
			update(stream, 4 * KIB);
		break;
	default:
		update(stream, take_len(STREAM_LIMIT));
	}
}

/* Some streams are still open when their tfm goes. */
void shash_end(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		if (below(4))
			finish(&streams[i], 0);
	for (size_t i = 0; i < ARRAY_SIZE(tfms); i++) {
		tfms[i].shash->alg->exit_tfm(tfms[i].shash);
		free(tfms[i].shash);
	}
	free(exported.bytes);
	expect(!kernel.allocations);
}
