// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Sequences of calls to the real shash driver.  A model says for each call whether
 * it must succeed, must fail, or may do either; any digest must be right.
 */
#include <sanitizer/asan_interface.h>
#include <stdlib.h>

#include "fuzz.h"

#define BOUND		(255 * KIB)

/**
 * struct tfm - plain, keyed and derived, in the order of the driver's algorithms
 * @shash: the driver's tfm
 * @ref: its mode and key
 * @keyless: its last key was refused
 * @long_updates: how many updates may have taken a slot
 * @failed: a call with input has failed for a lost stream, so no digest may follow
 */
static struct tfm {
	struct crypto_shash *shash;
	struct ref_hash ref;
	bool keyless;
	unsigned int long_updates;
	bool failed;
} tfms[3];

/**
 * struct model - what a descriptor or an exported state should hold
 * @live: whether it holds a stream at all
 * @copied: it may share a slot with a copy, and so lose it
 * @starved: an allocation failed when it needed a slot
 * @crowded: it was idle while enough others took slots to push it out
 * @key_err: the error that it got by meeting another key than its own, or none
 * @last_used: the tfm's long_updates after its own last one
 * @ref: the mode and key that it began under
 * @in: its input
 * @len: how much of that it has absorbed
 */
struct model {
	bool live;
	bool copied;
	bool starved;
	bool crowded;
	int key_err;
	unsigned int last_used;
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

static struct shash_desc *descs[256];
static size_t ndescs;

/* checkpatch: ignore MACRO_ARG_PRECEDENCE */
#define CALL(stream, op, ...)	((stream)->desc->tfm->alg->op(__VA_ARGS__))

static bool same_key(const struct ref_hash *x, const struct ref_hash *y)
{
	return x->mode == y->mode && !memcmp(x->key, y->key, sizeof(x->key));
}

/* Take note of what a call on the stream may find. */
static void resume(struct stream *stream)
{
	struct model *model = &stream->model;
	const struct tfm *tfm = stream->tfm;

	if (!model->key_err && tfm->keyless)
		model->key_err = -ENOKEY;
	if (!model->key_err && !same_key(&model->ref, &tfm->ref))
		model->key_err = -EKEYREJECTED;
	model->crowded |= model->len > BOUND &&
			  tfm->long_updates - model->last_used >= BLAKE3_TFM_MAX_SLOTS;
}

/* Judge a call that asks for a result, and return whether it succeeded. */
static bool judge(struct stream *stream, int err, bool must_fail)
{
	struct model *model = &stream->model;

	resume(stream);
	if (!model->live) {
		expect(err == -EINVAL);
	} else if (err == -ESTALE) {
		expect(model->copied || model->crowded || must_fail);
		events[STALE_COPY] += model->copied;
		events[CROWDED_OUT] += !model->copied && !must_fail;
	} else if (err == -ENOMEM) {
		expect(model->starved);
		events[NO_MEMORY]++;
	} else {
		expect(err == model->key_err);
	}
	expect(err || !must_fail);
	return !err;
}

static void set_key(struct tfm *tfm, unsigned int choice)
{
	const u8 *key = noise + choice % 2;
	size_t len = choice < 6 ? 32 : 31 + choice % 2 * 2000;
	int err = tfm->shash->alg->setkey(tfm->shash, key, len);

	expect(err == (tfm == &tfms[2] || len == 32 ? 0 : -EINVAL));
	/* The crypto API does not set this flag for a key that is optional. */
	expect(!err || tfm->shash->flags == CRYPTO_TFM_NEED_KEY);
	tfm->keyless = err;
	if (!err) {
		tfm->shash->flags = 0;
		tfm->ref = tfm == &tfms[2] ? ref_derive_key(key, len) : ref_keyed(key);
	}
}

/* Without a key, the crypto API lets no stream begin. */
static void ensure_key(struct tfm *tfm)
{
	if (tfm->keyless)
		set_key(tfm, take(2));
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
	ensure_key(stream->tfm);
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

/* Leave the stream where it is, and start another at an address that none has had. */
static void abandon(struct stream *stream)
{
	size_t size = sizeof(*stream->desc) + kernel.algs->descsize;

	if (stream->desc)
		ASAN_POISON_MEMORY_REGION(stream->desc, size);
	expect(ndescs < ARRAY_SIZE(descs));
	stream->desc = malloc(size);
	descs[ndescs++] = stream->desc;
	memcpy(stream->desc->ctx, noise, kernel.algs->descsize);
	stream->desc->tfm = stream->tfm->shash;
	restart(stream);
}

static void update(struct stream *stream, size_t len)
{
	struct model *model = &stream->model;
	struct mock_kernel before = kernel;

	len = min(len, STREAM_LIMIT - model->len);
	resume(stream);
	expect(!CALL(stream, update, stream->desc, model->in + model->len, len));
	model->starved |= model->len <= BOUND && kernel.failed > before.failed;
	model->len += len;
	if (model->len > BOUND)
		model->last_used = ++stream->tfm->long_updates;
	expect(model->len > BOUND || kernel.requests == before.requests);
	/* Each slot may have a buffer. */
	expect(kernel.allocations <= ARRAY_SIZE(tfms) * BLAKE3_TFM_MAX_SLOTS * 2);
}

/*
 * Do as a client of AF_ALG does after a short send: send what is left of the @len
 * bytes before @end, or read the digest of nothing.  It must fail every time.
 */
static void send_rest(struct shash_desc *desc, const u8 *end, size_t len)
{
	const struct shash_alg *alg = desc->tfm->alg;
	u8 digest[32];

	for (unsigned int tries = take(4); tries; tries--) {
		size_t rest = take(4) ? take_len(len) : 0, last_piece = take(2) ? rest / 2 : 0;

		expect(!alg->init(desc) && !alg->update(desc, end - rest, rest - last_piece));
		expect(alg->finup(desc, end - last_piece, last_piece, digest) == -ESTALE);
		len = rest ?: len;
		events[REST]++;
	}
}

static void finish(struct stream *stream, unsigned int how)
{
	struct model *model = &stream->model;
	struct tfm *tfm = stream->tfm;
	size_t len = how ? take_len(STREAM_LIMIT) : 0, total;
	unsigned long requests = kernel.requests;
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
	total = model->len + len;
	expect(model->len > BOUND || kernel.requests == requests);

	if (judge(stream, err, tfm->failed)) {
		expect_output(&model->ref, model->in, total, 0, digest, 32);
		events[model->len > BOUND ? LONG_DIGEST : DIGEST]++;
	} else if (err == -ESTALE || err == -ENOMEM) {
		expect_filled(digest, RANDOM_BYTE, 32);
		tfm->failed |= len != 0;
		if (len && !tfm->keyless)
			send_rest(stream->desc, model->in + total, min(total - 1, 64 * KIB));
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
	else if (judge(stream, err, false))
		exported.model = stream->model;
	expect(err || stream->model.len <= BOUND);
}

static void import(struct stream *stream)
{
	unsigned long requests = kernel.requests;
	int err;

	ensure_key(stream->tfm);
	err = CALL(stream, import, stream->desc, exported.bytes + 1);
	expect(kernel.requests == requests);
	stream->model = exported.model;
	stream->model.live = judge(stream, err, false);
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

		tfms[i] = (struct tfm) { .ref = ref_plain() };
		tfms[i].shash = calloc(1, sizeof(*tfms[i].shash) + alg->base.cra_ctxsize);
		tfms[i].shash->alg = alg;
		expect(!alg->init_tfm(tfms[i].shash));
		if (!(alg->base.cra_flags & CRYPTO_ALG_OPTIONAL_KEY))
			set_key(&tfms[i], 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		streams[i] = (struct stream) { .tfm = &tfms[0] };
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
	while (ndescs)
		free(descs[--ndescs]);
	free(exported.bytes);
	expect(!kernel.allocations);
}
