// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* bench: the kernel's BLAKE3 against the kernel's SHA-256, by the same route. */
#include "ctl.h"

#define ROUNDS		5
#define ROUND_SECONDS	0.04
#define LARGEST		(1 * MiB)
#define SALT_SIZE	32
#define BLOCK_SIZE	(4 * KiB)
#define BATCH_BLOCKS	16
#define BATCH_SIZE	(BATCH_BLOCKS * BLOCK_SIZE)

enum { BLAKE3, SHA256, NR_HASHES };

static const char *const names[NR_HASHES] = { "blake3", "sha256" };

static const struct {
	size_t size;
	const char *label;
} messages[] = {
	{ 1 * KiB, "1 KiB" },
	{ SALT_SIZE + BLOCK_SIZE, "verity block" },
	{ 16 * KiB, "16 KiB" },
	{ 64 * KiB, "64 KiB" },
	{ LARGEST, "1 MiB" },
};

/* AF_ALG has no call for a batch, so libkblake3 stands in for the module. */
static void hash_batch(const u8 *in)
{
	u8 digests[BATCH_BLOCKS][BLAKE3_HASH_SIZE];
	const u8 *blocks[BATCH_BLOCKS];
	struct blake3_ctx salted;

	for (int i = 0; i < BATCH_BLOCKS; i++)
		blocks[i] = in + i * BLOCK_SIZE;
	blake3_init(&salted);
	blake3_update(&salted, in, SALT_SIZE);
	blake3_finup_many(&salted, blocks, BLOCK_SIZE, BATCH_BLOCKS, digests);
}

/* Return MB/s over one round.  Without a @hash, time batches. */
static double time_round(struct kcapi_handle *hash, const u8 *in, size_t len, u8 *digest)
{
	double start = seconds(), elapsed;
	u64 bytes = 0;

	do {
		int err = 0;

		if (hash)
			err = afalg_update(hash, in, len) ?: afalg_final(hash, digest);
		else
			hash_batch(in);
		if (err)
			die(1, err, "hashing through AF_ALG failed");
		bytes += len;
		elapsed = seconds() - start;
	} while (elapsed < ROUND_SECONDS);
	return bytes / elapsed / 1e6;
}

/* The two take turns, so that a busy moment hurts both. */
static void race(struct kcapi_handle **hashes, const u8 *in, size_t len, double *best)
{
	u8 digests[NR_HASHES][BLAKE3_HASH_SIZE], expected[BLAKE3_HASH_SIZE];

	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < NR_HASHES; i++) {
			double rate = time_round(hashes[i], in, len, digests[i]);

			best[i] = MAX(best[i], rate);
		}
	}
	blake3(in, len, expected);
	if (hashes[BLAKE3] && memcmp(digests[BLAKE3], expected, sizeof(expected)))
		die(1, 0, "the kernel and libkblake3 disagree on a digest: see 'blake3ctl status'");
}

static void add_number(struct json_object *object, const char *key, double value)
{
	char text[32];

	snprintf(text, sizeof(text), "%.3f", value);
	json_object_object_add(object, key, json_object_new_double_s(value, text));
}

/* Run a race, print it unless @label is NULL, and return it as JSON. */
static struct json_object *run_row(struct kcapi_handle **hashes, const u8 *in, size_t size,
				   const char *label)
{
	struct json_object *row = json_object_new_object();
	double best[NR_HASHES] = {};

	race(hashes, in, size, best);
	if (label)
		printf("%-12s %13.0f %13.0f %8.2f\n", label, best[BLAKE3], best[SHA256],
		       best[BLAKE3] / best[SHA256]);
	json_add_number(row, "bytes", size);
	add_number(row, "blake3_mb_per_s", best[BLAKE3]);
	add_number(row, "sha256_mb_per_s", best[SHA256]);
	add_number(row, "ratio", best[BLAKE3] / best[SHA256]);
	return row;
}

int cmd_bench(bool json)
{
	struct json_object *all = json_object_new_object(), *rows = json_object_new_array();
	struct kcapi_handle *hashes[NR_HASHES], *batching[NR_HASHES] = {};
	__autofree u8 *in = xalloc(LARGEST);
	__autofree char *rival = NULL;

	for (int i = 0; i < NR_HASHES; i++)
		hashes[i] = afalg_require(names[i], NULL, 0);
	for (size_t i = 0; i < LARGEST; i++)
		in[i] = i % 251;
	rival = kernel_driver("sha256");
	json_add_text(all, "backend", kernel_backend());
	json_add_text(all, "sha256_driver", rival);
	json_object_object_add(all, "results", rows);
	if (!json)
		printf("BLAKE3 (%s) against SHA-256 (%s), on one core\n\n%-12s %13s %13s %8s\n",
		       kernel_backend() ?: "unknown", rival ?: "unknown", "message", "BLAKE3 MB/s",
		       "SHA-256 MB/s", "ratio");

	for (size_t i = 0; i < countof(messages); i++)
		json_object_array_add(rows, run_row(hashes, in, messages[i].size,
						    json ? NULL : messages[i].label));
	batching[SHA256] = hashes[SHA256];
	json_object_object_add(all, "batch",
			       run_row(batching, in, BATCH_SIZE, json ? NULL : "batch"));

	if (json)
		json_print(all);
	else
		printf("\nA ratio above 1 favours BLAKE3.  Both go through AF_ALG, whose system\n"
		       "calls pull the ratios towards 1; dm-verity does not pay for those.\n\n"
		       "A batch is 16 verity blocks, as the target verity-blake3 hashes them.\n"
		       "AF_ALG cannot take one, so that row compares libkblake3 (%s) with\n"
		       "the kernel's SHA-256 of one message of the same size.\n", blake3_backend());
	for (int i = 0; i < NR_HASHES; i++)
		kcapi_md_destroy(hashes[i]);
	return 0;
}
