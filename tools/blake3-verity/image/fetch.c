// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading parts of an image from a folder, or from a server that nobody trusts. */
#include <curl/curl.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "install.h"

#define MAX_REDIRECTS	10
#define MAX_HEADERS	(256 * KiB)
/* A server that sends less than this in each second, for so many seconds, has stalled. */
#define LEAST_SPEED	256L
#define PATIENCE	30L
/* Two ranges become one if little lies between, but the waste may be only a part of the need. */
#define MAX_GAP		(256 * KiB)
#define WASTE_DIVISOR	8

#define HTTP_OK		200
#define HTTP_PARTIAL	206

static struct {
	struct device file;	/* its path names the image in messages, even on a server */
	const char *manifest, *url;
	CURL *curl;
	u64 bytes;
} source;

/* One request.  The reply brings the bytes from @at to @end, which may move once it begins. */
struct transfer {
	const char *name;
	u64 at, end;
	const struct order *order;
	u8 *buf;		/* one block, or all of the manifest */
	size_t headers;
	uintmax_t range[2];	/* what Content-Range says */
	bool began, whole;	/* @whole: the server ignores the range */
};

static _Noreturn void fail(const struct transfer *t, const char *why)
{
	die(EXIT_PARAMS, 0, "cannot fetch %s: %s. Run the same command again to carry on.", t->name,
	    why);
}

static size_t take_header(char *line, size_t one, size_t len, void *arg)
{
	struct transfer *t = arg;
	char *text = xasprintf("%.*s", (int)len, line);
	static const char key[] = "Content-Range:";

	t->headers += len;
	if (t->headers > MAX_HEADERS)
		fail(t, "the server sends headers without end");
	if (!strncasecmp(text, key, strlen(key)) &&
	    sscanf(text + strlen(key), " bytes %ju-%ju", &t->range[0], &t->range[1]) != 2)
		t->range[0] = UINTMAX_MAX;
	free(text);
	return len;
}

/* libcurl reads the body of a redirection without showing it to us. */
static int watch(void *arg, curl_off_t total, curl_off_t received, curl_off_t to_send,
		 curl_off_t sent)
{
	const struct transfer *t = arg;

	if (!t->began && (u64)received > MAX_HEADERS)
		fail(t, "the server sends a redirection without end");
	return 0;
}

static long http_status(const struct transfer *t, bool for_range)
{
	long status = 0;

	curl_easy_getinfo(source.curl, CURLINFO_RESPONSE_CODE, &status);
	if (status != HTTP_OK && (status != HTTP_PARTIAL || !for_range))
		fail(t, xasprintf("the server answers with the status %ld", status));
	return status;
}

static size_t take_text(char *bytes, size_t one, size_t len, void *arg)
{
	struct transfer *t = arg;

	http_status(t, false);
	t->began = true;
	t->whole = len > t->end - t->at;
	if (t->whole)
		return 0;
	memcpy(t->buf + t->at, bytes, len);
	t->at += len;
	source.bytes += len;
	return len;
}

static u64 block_start(const struct order *order, u64 index)
{
	return order->offset + index * order->block_size;
}

static void begin_reply(struct transfer *t)
{
	u64 end = t->order->blocks;

	t->began = true;
	t->whole = http_status(t, true) == HTTP_OK;
	if (t->whole) {
		/* Then one reply must serve all that is wanted. */
		while (isclr(t->order->wanted, end - 1))
			end--;
		t->at = 0;
		t->end = block_start(t->order, end);
	} else if (t->range[0] == t->at && t->range[1] < t->end &&
		   t->range[1] + 1 >= t->at + t->order->block_size) {
		t->end = t->range[1] + 1;
	} else {
		fail(t, "the server sends another range than the one asked for");
	}
}

static void deliver(const struct order *order, u64 index, const u8 *block)
{
	if (isclr(order->wanted, index))
		return;
	order->take(order->arg, index, block);
	progress_add(order->block_size);
}

static size_t take_blocks(char *bytes, size_t one, size_t len, void *arg)
{
	struct transfer *t = arg;
	const struct order *order = t->order;
	size_t size = order->block_size, used = 0;

	if (!t->began)
		begin_reply(t);
	source.bytes += len;
	while (used < len && t->at < t->end) {
		bool before = t->at < order->offset;
		size_t within = (t->at - order->offset) % size;
		size_t n = MIN(len - used, before ? order->offset - t->at : size - within);

		n = MIN(n, t->end - t->at);
		if (!before)
			memcpy(t->buf + within, bytes + used, n);
		if (!before && within + n == size)
			deliver(order, (t->at - order->offset) / size, t->buf);
		t->at += n;
		used += n;
	}
	if (used < len && !t->whole)
		fail(t, "the server sends more than was asked for");
	return used;
}

static void perform(struct transfer *t, curl_write_callback take)
{
	static char why[CURL_ERROR_SIZE];
	CURLcode err;

	t->range[0] = UINTMAX_MAX;
	curl_easy_setopt(source.curl, CURLOPT_ERRORBUFFER, why);
	curl_easy_setopt(source.curl, CURLOPT_HEADERDATA, t);
	curl_easy_setopt(source.curl, CURLOPT_XFERINFODATA, t);
	curl_easy_setopt(source.curl, CURLOPT_WRITEDATA, t);
	curl_easy_setopt(source.curl, CURLOPT_WRITEFUNCTION, take);
	err = curl_easy_perform(source.curl);
	if (err && !(err == CURLE_WRITE_ERROR && t->whole))
		fail(t, *why ? why : curl_easy_strerror(err));
	http_status(t, t->order);
}

static void connect_to(const char *url)
{
	const char *authorities = getenv("CURL_CA_BUNDLE") ?: getenv("SSL_CERT_FILE");
	CURL *curl = allocated(curl_easy_init());

	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "blake3-verity/" VERSION);
	curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
	curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, PATIENCE);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, LEAST_SPEED);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, PATIENCE);
	curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	if (authorities)
		curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
	source.curl = curl;
}

/* The image's URL keeps the query of the manifest's, which may grant access. */
static char *url_beside(const char *manifest, const char *url)
{
	int len = strcspn(manifest, "?#");
	char *path = xasprintf("%.*s", len, manifest), *image = image_beside(path);
	char *result = xasprintf("%.*s%s", (int)strlen(image), url, url + len);

	free(image);
	free(path);
	return result;
}

static bool is_url(const char *name)
{
	return !strncasecmp(name, "http://", 7) || !strncasecmp(name, "https://", 8);
}

void fetch_open(const char *manifest, const char *image)
{
	source.manifest = manifest;
	if (image) {
		source.file.path = image;
		source.url = is_url(image) ? with_secrets(image) : NULL;
	} else if (is_url(manifest)) {
		source.file.path = url_beside(manifest, manifest);
		source.url = url_beside(manifest, with_secrets(manifest));
	} else {
		source.file.path = image_beside(manifest);
	}
	connect_to(with_secrets(manifest));
}

ssize_t fetch_manifest(char *text, size_t size)
{
	struct transfer t = { .name = source.manifest, .end = size - 1, .buf = (u8 *)text };
	ssize_t len;

	if (is_url(t.name)) {
		perform(&t, take_text);
		text[t.at] = '\0';
		len = t.whole ? -EFBIG : (ssize_t)t.at;
	} else {
		len = read_small_file(t.name, text, size);
		if (len < 0 && len != -EFBIG)
			die(EXIT_PARAMS, len, "cannot read %s", t.name);
		source.bytes = MAX(len, 0);
	}
	if (source.url)
		curl_easy_setopt(source.curl, CURLOPT_URL, source.url);
	else
		device_open(&source.file, O_RDONLY);
	return len;
}

/* Ask for the blocks from @first to before @end.  Return the first one that has not come. */
static u64 request(const struct order *order, u64 first, u64 end, u8 *buf)
{
	struct transfer t = {
		.name = source.file.path,
		.at = block_start(order, first),
		.end = block_start(order, end),
		.order = order,
		.buf = buf,
	};
	char *range = xasprintf("%" PRIu64 "-%" PRIu64, t.at, t.end - 1);

	curl_easy_setopt(source.curl, CURLOPT_RANGE, range);
	free(range);
	perform(&t, take_blocks);
	if (t.at < t.end)
		fail(&t, "the server's reply ends too soon");
	return (t.at - order->offset) / order->block_size;
}

static u64 next_wanted(const struct order *order, u64 index)
{
	while (index < order->blocks && isclr(order->wanted, index))
		index++;
	return index;
}

/* The end of the range that starts at @first, and skips at most @gap blocks at a time. */
static u64 range_end(const struct order *order, u64 first, u64 gap)
{
	u64 end = first + 1;

	for (u64 i = end; i < order->blocks && i - end <= gap; i++)
		if (isset(order->wanted, i))
			end = i + 1;
	return end;
}

static u64 blocks_in_ranges(const struct order *order, u64 gap)
{
	u64 total = 0;

	for (u64 first, end = 0; (first = next_wanted(order, end)) < order->blocks;) {
		end = range_end(order, first, gap);
		total += end - first;
	}
	return total;
}

void fetch_blocks(const struct order *order)
{
	u64 needed = blocks_in_ranges(order, 0), gap = MAX_GAP / order->block_size;
	size_t size = order->block_size;
	u8 *buf = xalloc(size);

	while (blocks_in_ranges(order, gap) > needed + needed / WASTE_DIVISOR)
		gap /= 2;
	progress_start("fetch", needed * size);
	for (u64 index = 0; (index = next_wanted(order, index)) < order->blocks;) {
		if (source.url) {
			index = request(order, index, range_end(order, index, gap), buf);
			continue;
		}
		device_require(&source.file, block_start(order, index + 1), "image");
		device_read(&source.file, buf, size, block_start(order, index));
		source.bytes += size;
		deliver(order, index++, buf);
	}
	progress_stop();
	free(buf);
}

void fetch_reject(const struct order *order, u64 index)
{
	die(EXIT_CORRUPT, 0,
	    "the block at position %ju of %s does not match the root hash, and was not written: that file is damaged, or is not the manifest's image",
	    (uintmax_t)block_start(order, index), source.file.path);
}

bool fetch_reads_from(const struct stat *st)
{
	return device_same(&source.file, &(struct device){ .st = *st });
}

u64 fetched_bytes(void)
{
	return source.bytes;
}
