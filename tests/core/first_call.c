// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Eight threads make their first calls together, for ThreadSanitizer to watch.
 */
#include <crypto/blake3.h>
#include <pthread.h>
#include <stdio.h>

#define THREADS		8
#define PART_SIZE	(64 * 1024)

static uint8_t input[THREADS][PART_SIZE], digests[THREADS + 1][BLAKE3_HASH_SIZE];
static struct blake3_subtree subtrees[THREADS];
static pthread_barrier_t barrier;
static struct blake3_ctx shared;

static void *first_calls(void *arg)
{
	size_t i = (size_t)arg;

	pthread_barrier_wait(&barrier);
	blake3(input, sizeof(input), digests[i]);
	blake3_hash_subtree(&shared, i * PART_SIZE, input[i], PART_SIZE, &subtrees[i]);
	return (void *)blake3_backend();
}

int main(void)
{
	pthread_t threads[THREADS];

	blake3_init(&shared);
	pthread_barrier_init(&barrier, NULL, THREADS);
	for (size_t i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, first_calls, (void *)i))
			return 1;

	/* The API allows adding to a hash while other threads work on its parts. */
	for (size_t i = 0; i < THREADS; i++)
		if (pthread_join(threads[i], NULL) || blake3_append_subtree(&shared, &subtrees[i]))
			return 1;
	blake3_final(&shared, digests[THREADS]);

	for (size_t i = 0; i < sizeof(digests); i++)
		printf("%02x%s", digests[i / 32][i % 32], i % 32 == 31 ? "\n" : "");
	return 0;
}
