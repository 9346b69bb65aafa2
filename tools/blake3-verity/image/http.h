/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What http.c offers to fetch.c: requests to a server that nobody trusts. */
#ifndef HTTP_H
#define HTTP_H

#include "../verity.h"

#define UNKNOWN_SIZE	UINTMAX_MAX

/**
 * struct remote - a file on a server
 * @name: its URL without the secrets, for messages
 * @url: the URL as libcurl has parsed it
 * @is_beside: the URL was made from that of another file
 * @borrows_query: and has its query
 * @has_answered: the server has sent something, so the URL names a real one
 * @failures: how many tries in a row have brought nothing new
 * @encoding: how the last reply says that it is encoded, or ""
 */
struct remote {
	const char *name;
	struct Curl_URL *url;
	bool is_beside, borrows_query, has_answered;
	unsigned int failures;
	char encoding[32];
};

/**
 * struct request - one request, and its reply
 * @file: what is asked for
 * @start: the first byte that is wanted
 * @end: one more than the last, or 0 to ask for no range
 * @take: gets each piece of a good reply, and returns false to end the reply there
 * @whole: set if the reply begins at byte 0, whatever the range
 * @first: if it does not, its first byte, or UNKNOWN_SIZE
 * @last: and its last
 * @size: the size of the file, or UNKNOWN_SIZE
 * @taken: how many bytes @take has had before this piece
 */
struct request {
	struct remote *file;
	u64 start, end;
	bool (*take)(struct request *req, const u8 *bytes, size_t len);
	bool whole;
	uintmax_t first, last, size;
	u64 taken;

	/* private: */
	u64 received;
	bool stopped;
};

bool is_url(const char *name);
void remote_open(struct remote *file, const char *url);
/* Name the file whose URL is that of @other without the @suffix, if that has it. */
bool remote_beside(struct remote *file, const struct remote *other, const char *suffix);
/* End the program, for a fault that another try would not cure. */
__printf(2, 3) _Noreturn void remote_fail(const struct remote *file, const char *fmt, ...);

/* Return NULL, or a fault that may pass.  Any other fault ends the program. */
const char *http_get(struct request *req);
/* Wait until it is time for another try, or end the program if there have been enough. */
void http_back_off(struct remote *file, const char *fault);

#endif /* HTTP_H */
