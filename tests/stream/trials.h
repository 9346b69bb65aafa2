/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The checks that KUnit, the host program and the fuzzer all run.  Each returns
 * NULL, or the text of the condition that did not hold.
 */
#ifndef STREAM_TRIALS_H
#define STREAM_TRIALS_H

#include "model.h"

#define REQUIRE(condition)	do { if (!(condition)) fault = fault ?: #condition; } while (0)

static const char *fault;

/* Choices come from the fuzzer's bytes while they last, and then from a generator. */
static struct {
	const u8 *bytes;
	size_t left;
	u32 state;
} dice;

static u32 roll(u32 sides)
{
	u32 value = 0;

	dice.state = dice.state * 1664525 + 1013904223;
	if (dice.left < 3)
		return (dice.state >> 8) % sides;
	for (u32 rest = sides - 1; rest; rest >>= 8, dice.left--)
		value = value << 8 | *dice.bytes++;
	return value % sides;
}

/* Below 2^@bits, and mostly close to the edge of a chunk or of a subtree. */
static u64 roll_position(unsigned int bits)
{
	u64 value = 0;

	for (unsigned int n = roll(4); n; n--)
		value += (u64)(1 + roll(64)) << roll(bits);
	value += (u64)roll(3) - 1;
	return bits < 64 ? value & ((1ULL << bits) - 1) : value;
}

/* Pieces end where their buffer does, so that a sanitizer sees a step too far. */
static u8 encoding_piece[MAX_ENCODING], content_piece[MAX_ENCODING], out_piece[MAX_ENCODING];
static u8 group_buffer[128 * BLAKE3_CHUNK_SIZE];
static struct blake3_decoder decoder;

static u8 *decoder_buffer(void)
{
	return model.level ? group_buffer + sizeof(group_buffer) - group_size() : decoder.buf;
}

static bool refill(struct blake3_source *src, const struct tape *tape, size_t *pos, u8 *piece,
		   u32 most)
{
	REQUIRE(!src->avail);
	if (roll(2)) {
		*pos += min_t(u64, src->skip, tape->len - *pos);
		src->skip = 0;
	}
	src->avail = min_t(size_t, most ? 1 + roll(most) : MAX_ENCODING, tape->len - *pos);
	src->next = memcpy(piece + MAX_ENCODING - src->avail, tape->bytes + *pos, src->avail);
	*pos += src->avail;
	return src->avail;
}

/*
 * Decode the model in pieces of up to @most bytes, or whole if that is 0, and check
 * what must hold however it was damaged.  Return the last result.
 */
static int decode_model(u32 most, u32 most_room)
{
	u64 wanted = min(model.count, model.len - min(model.len, model.start)), got = 0, len;
	size_t encoding_pos = 0, content_pos = 0;
	struct blake3_decoder_io io = {};
	bool more = true;
	int ret = 1;

	blake3_decoder_init(&decoder, model.hash, model.kind, model.start, model.count);
	if (model.level)
		REQUIRE(!blake3_decoder_set_groups(&decoder, group_size(), decoder_buffer()));
	while (ret > 0 && more) {
		size_t room = most_room ? roll(most_room + 1) :
					  min_t(u64, wanted + 9, MAX_ENCODING);
		u8 *out = memset(out_piece + MAX_ENCODING - room, 0xa5, room), *p;

		io.out = out;
		io.room = room;
		ret = blake3_decode(&decoder, &io);
		REQUIRE(io.room <= room && io.out == out + room - io.room);
		for (p = out; p < io.out && *p == content_at(model.start + got); p++)
			got++;
		REQUIRE(p == io.out && got <= wanted);
		while (p < out + room && *p == 0xa5)
			p++;
		REQUIRE(p == out + room);
		REQUIRE(!blake3_decoder_length(&decoder, &len) || len == model.len);

		if (ret == BLAKE3_NEED_ENCODING)
			more = refill(&io.encoding, &model.encoding, &encoding_pos, encoding_piece,
				      most);
		else if (ret == BLAKE3_NEED_CONTENT)
			more = refill(&io.content, &model.content, &content_pos, content_piece,
				      most);
		else if (ret == BLAKE3_NEED_ROOM)
			REQUIRE(!io.room);
	}

	REQUIRE(ret || got == wanted);
	if (ret <= 0) {
		REQUIRE(!ret || ret == -EBADMSG);
		REQUIRE(blake3_decode(&decoder, &io) == ret);
		REQUIRE(!*decoder_buffer() &&
			!memcmp(decoder_buffer(), decoder_buffer() + 1, group_size() - 1));
	}
	return ret;
}

static bool reaches_last_chunk(void)
{
	return (model.last | (group_size() - 1)) >= model.len - !!model.len;
}

static void try_flip(struct tape *tape, size_t pos, u8 mask, u32 most, u32 most_room)
{
	u64 encoding, content, at;
	int ret;

	tape->bytes[pos] ^= mask;
	ret = decode_model(most, most_room);
	tape->bytes[pos] ^= mask;

	if (tape == &model.encoding && pos < BLAKE3_HEADER_SIZE) {
		REQUIRE(ret || !reaches_last_chunk());
	} else if (tape->read[pos]) {
		bool chunk = blake3_decoder_position(&decoder, &encoding, &content);

		at = tape == &model.encoding ? encoding : content;
		REQUIRE(ret == -EBADMSG);
		REQUIRE(at <= pos && pos < at + (chunk ? group_size() : BLAKE3_PARENT_SIZE));
	} else {
		REQUIRE(!ret);
	}
}

static void try_cut(struct tape *tape, size_t pos, u32 most, u32 most_room)
{
	int need = tape == &model.encoding ? BLAKE3_NEED_ENCODING : BLAKE3_NEED_CONTENT;
	size_t len = tape->len;

	tape->len = pos;
	REQUIRE(decode_model(most, most_room) ==
		(memchr(tape->read + pos, 1, len - pos) ? need : 0));
	tape->len = len;
}

/* One random length, range, way of feeding, and kind of damage. */
static const char *trial(void)
{
	static const u32 sizes[] = { 0, 0, 70, 1100, 5000, 40000 };
	u32 most = sizes[roll(ARRAY_SIZE(sizes))], room = sizes[roll(ARRAY_SIZE(sizes))];
	struct tape *tape = &model.encoding;
	u64 len;

	model.kind = roll(3);
	if (model.kind == BLAKE3_SLICE && roll(2)) {
		/* Some ranges cross chunk 2^32, where the counter carries. */
		model.len = roll_position(64);
		model.start = (roll(2) ? roll_position(64) : roll(2) ? model.len : 1ULL << 42) -
			      roll(MAX_CONTENT);
		model.level = roll(2) ? 0 : roll(6);
		model.count = roll(MAX_CONTENT - (model.level ? 2 * group_size() : 0));
	} else {
		model.level = roll(2) ? 0 : roll(8);
		model.len = roll(2) ? roll_position(16) : roll(MAX_CONTENT + 1);
		model.start = roll(2) ? 0 : roll_position(16);
		model.count = roll(2) ? BLAKE3_DECODE_ALL : roll_position(16);
	}
	encode_model();
	if (model.content.len && roll(2))
		tape = &model.content;

	switch (roll(6)) {
	case 0:
		try_flip(tape, roll(tape->len), 1 + roll(255), most, room);
		break;
	case 1:
		try_cut(tape, roll(tape->len), most, room);
		break;
	case 2:
		len = roll(2) ? roll_position(64) : model.len + roll(4096) - 2048;
		set_header(len);
		REQUIRE(decode_model(most, room) || len == model.len || !reaches_last_chunk());
		break;
	case 3:
		model.hash[roll(BLAKE3_HASH_SIZE)] ^= 1 + roll(255);
		REQUIRE(decode_model(most, room) == -EBADMSG);
		break;
	default:
		REQUIRE(!decode_model(most, room));
		REQUIRE(blake3_decoder_length(&decoder, &len) == reaches_last_chunk());
	}
	model.level = 0;
	return fault;
}

#ifndef FUZZER

static void encode_whole(enum blake3_encoding kind, u64 len)
{
	model.kind = kind;
	model.len = len;
	model.start = 0;
	model.count = BLAKE3_DECODE_ALL;
	encode_model();
}

static const char *random_trials(unsigned int effort)
{
	while (effort-- && !trial())
		;
	return fault;
}

/* The other checks rest on this: the model's tree is the hash's own. */
static const char *tree_gives_the_plain_hash(unsigned int effort)
{
	u8 hash[BLAKE3_HASH_SIZE];

	for (u32 len = 0; len < MAX_CONTENT && effort--;
	     len += len < 3 ? 1 : 1 + roll(len / 4 + 1)) {
		encode_whole(BLAKE3_OUTBOARD, len);
		blake3(model.content.bytes, len, hash);
		REQUIRE(!memcmp(hash, model.hash, sizeof(hash)));
		REQUIRE(!decode_model(0, 0));
		REQUIRE(!decode_model(len < 5000, len < 5000));
	}
	return fault;
}

static const char *every_flip_and_cut(unsigned int effort)
{
	static const u32 lens[] = { 0, 1, 64, 1025, 1024, 2048, 3073, 5000 };

	for (size_t i = 0; i < ARRAY_SIZE(lens) && lens[i] <= 5 * effort; i++) {
		for (int kind = BLAKE3_COMBINED; kind <= BLAKE3_SLICE; kind++) {
			encode_whole(kind, lens[i]);
			if (kind == BLAKE3_SLICE) {
				model.start = lens[i] * 3 / 4;
				encode_model();
			}
			for (size_t pos = 0; pos < model.encoding.len; pos++) {
				try_flip(&model.encoding, pos, 1 << pos % 8, 0, 0);
				try_cut(&model.encoding, pos, 0, 0);
			}
			for (size_t pos = 0; pos < model.content.len; pos++) {
				try_flip(&model.content, pos, 1 << pos % 8, 0, 0);
				try_cut(&model.content, pos, 0, 0);
			}
		}
	}
	return fault;
}

static const char *deepest_tree_and_counter_carry(unsigned int effort)
{
	static const u64 starts[] = { 0, (1ULL << 41) - 3000, (1ULL << 42) - 3000, -40000ULL };

	model.kind = BLAKE3_SLICE;
	model.len = ~0ULL;
	model.count = 50000;
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		model.start = starts[i];
		encode_model();
		REQUIRE(!decode_model(0, 0));
		REQUIRE(!decode_model(effort, effort));
	}
	return fault;
}

static const char *wide_nodes_agree_with_subtrees(unsigned int effort)
{
	static const u64 firsts[] = { 0, (1ULL << 31) - 6, (1ULL << 32) - 6, (1ULL << 54) - 80 };
	static u8 cvs[76][BLAKE3_HASH_SIZE], parents[38][BLAKE3_HASH_SIZE];
	static struct blake3_subtree subtree;
	static struct blake3_ctx ctx;
	const u8 *data = model.content.bytes;
	u8 cv[1][BLAKE3_HASH_SIZE];

	(void)effort;
	encode_whole(BLAKE3_OUTBOARD, MAX_CONTENT);
	blake3_init(&ctx);
	for (size_t i = 0; i < ARRAY_SIZE(firsts); i++) {
		blake3_hash_chunks(data, ARRAY_SIZE(cvs) * BLAKE3_CHUNK_SIZE, firsts[i], cvs);
		blake3_hash_parents(cvs, ARRAY_SIZE(parents), parents);
		for (size_t n = 0; n < ARRAY_SIZE(cvs); n += 2) {
			REQUIRE(!blake3_hash_subtree(&ctx, (firsts[i] + n) * BLAKE3_CHUNK_SIZE,
						     data + n * BLAKE3_CHUNK_SIZE, 2048, &subtree));
			REQUIRE(!memcmp(subtree.halves, cvs + n, BLAKE3_PARENT_SIZE));
			blake3_hash_parents(subtree.halves, 1, cv);
			REQUIRE(!memcmp(cv, parents[n / 2], sizeof(cv)));
		}
	}
	return fault;
}

static const char *sho_follows_the_paper(unsigned int effort)
{
	static u8 key[BLAKE3_KEY_SIZE], want[200], got[200];
	static struct blake3_sho sho, wiped;
	static struct blake3_ctx ctx;
	const u8 *data = model.content.bytes;

	encode_whole(BLAKE3_OUTBOARD, 5000);
	for (effort /= 16; effort; effort--) {
		size_t len = roll(2000);

		blake3_sho_init(&sho, data, len);
		blake3(data, len, key);
		blake3_init_key(&ctx, key);
		for (unsigned int steps = roll(6); steps; steps--) {
			len = roll(5000);
			blake3_sho_absorb(&sho, data, len);
			blake3_update(&ctx, data, len);
			if (roll(2)) {
				blake3_sho_ratchet(&sho);
				REQUIRE(!memcmp(sho.ctx.nodes, wiped.ctx.nodes, sizeof(ctx.nodes)));
				blake3_xof(&ctx, 0, key, sizeof(key));
				blake3_init_key(&ctx, key);
			}
		}
		len = roll(sizeof(got) + 1);
		blake3_sho_squeeze(&sho, got, len);
		blake3_xof(&ctx, 64, want, len);
		REQUIRE(!memcmp(got, want, sizeof(got)));
		REQUIRE(!memcmp(&sho, &wiped, sizeof(sho)));
	}
	return fault;
}

static const struct stream_check {
	const char *name;
	const char *(*run)(unsigned int effort);
} stream_checks[] = {
	{ "tree_gives_the_plain_hash",		tree_gives_the_plain_hash },
	{ "wide_nodes_agree_with_subtrees",	wide_nodes_agree_with_subtrees },
	{ "deepest_tree_and_counter_carry",	deepest_tree_and_counter_carry },
	{ "every_flip_and_cut",			every_flip_and_cut },
	{ "random_trials",			random_trials },
	{ "sho_follows_the_paper",		sho_follows_the_paper },
};

#endif /* !FUZZER */
#endif /* STREAM_TRIALS_H */
