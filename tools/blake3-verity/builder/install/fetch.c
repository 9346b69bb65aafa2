// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading the manifest and parts of its image, each from a file or from a server. */
#include "install.h"

/* Two ranges become one if little lies between, but the waste may be only a part of the need. */
#define MAX_GAP		(256 * KiB)
#define WASTE_DIVISOR	8

/* The manifest and the image have a name in any case, and a URL if they are on a server. */
static struct {
	struct remote manifest, image;
	struct device file;
	u64 bytes;
} source;

/* A request whose reply brings the bytes from @at to @end, which may move once it begins. */
struct transfer {
	struct request req;	/* must come first */
	u64 at, end;
	const struct fetch_list *list;
	u8 *buf;		/* one block, or all of the manifest */
};

static void name_source(struct remote *file, const char *name)
{
	file->name = name;
	if (is_url(name))
		remote_open(file, name);
}

void fetch_open(const char *manifest, const char *image)
{
	name_source(&source.manifest, manifest);
	if (image)
		name_source(&source.image, image);
	else if (!source.manifest.url)
		source.image.name = image_beside(manifest);
	else if (!remote_beside(&source.image, &source.manifest, ".json"))
		die_usage(EXIT_PARAMS, "give --image, since the path in %s does not end in .json",
			  manifest);
}

/* Call this when a file is not as expected.  Until then, its label may be a harmless mistake. */
static void blame_encoding(const struct remote *file)
{
	if (*file->encoding)
		remote_fail(file,
			    "the server sends it in the encoding '%s', which install does not decode. Have the file served as it is.",
			    file->encoding);
}

static bool take_text(struct request *req, const u8 *bytes, size_t len)
{
	struct transfer *t = (struct transfer *)req;

	len = MIN(len, t->end - t->at);
	memcpy(t->buf + t->at, bytes, len);
	t->at += len;
	source.bytes += len;
	return t->at < t->end;
}

/* Nothing could check a part of the manifest, so each try starts from its beginning. */
static ssize_t download_manifest(char *text, size_t size)
{
	for (;;) {
		struct transfer t = {
			.req = { .file = &source.manifest, .take = take_text },
			.end = size,
			.buf = (u8 *)text,
		};
		const char *fault = http_get(&t.req);

		if (fault) {
			http_back_off(&source.manifest, fault);
			continue;
		}
		text[MIN(t.at, size - 1)] = '\0';
		if (!strstr(text, "\"root_hash\""))
			blame_encoding(&source.manifest);
		source.image.has_answered = source.image.is_beside;
		return t.at == size ? -EFBIG : (ssize_t)t.at;
	}
}

ssize_t fetch_manifest(char *text, size_t size)
{
	ssize_t len;

	if (source.manifest.url) {
		len = download_manifest(text, size);
	} else {
		len = read_small_file(source.manifest.name, text, size);
		if (len < 0 && len != -EFBIG)
			die(EXIT_PARAMS, len, "cannot read %s", source.manifest.name);
		source.bytes = MAX(len, 0);
	}
	source.file.path = source.image.name;
	if (!source.image.url)
		device_open(&source.file, O_RDONLY);
	return len;
}

static u64 block_start(const struct fetch_list *list, u64 index)
{
	return list->offset + index * list->block_size;
}

static void check_size(const struct transfer *t)
{
	if (t->req.size >= t->end)
		return;
	blame_encoding(&source.image);
	remote_fail(&source.image,
		    "it has only %ju bytes, so it is shorter than the manifest's image.",
		    t->req.size);
}

static void begin_reply(struct transfer *t)
{
	const struct request *req = &t->req;
	u64 end = t->list->blocks;

	if (req->whole) {
		/* Then one reply must serve all that is wanted. */
		while (isclr(t->list->wanted, end - 1))
			end--;
		t->at = 0;
		t->end = block_start(t->list, end);
	}
	check_size(t);
	if (req->whole)
		return;
	if (req->first != t->at || req->last >= t->end ||
	    req->last + 1 < t->at + t->list->block_size)
		remote_fail(req->file, "the server sends another range than the one asked for");
	t->end = req->last + 1;
}

static void deliver(const struct fetch_list *list, u64 index, const u8 *block)
{
	if (isclr(list->wanted, index))
		return;
	list->take(list->arg, index, block);
	progress_add(list->block_size);
}

static bool take_blocks(struct request *req, const u8 *bytes, size_t len)
{
	struct transfer *t = (struct transfer *)req;
	const struct fetch_list *list = t->list;
	size_t size = list->block_size, used = 0;

	if (!req->taken)
		begin_reply(t);
	source.bytes += len;
	while (used < len && t->at < t->end) {
		bool before = t->at < req->start;
		size_t within = (t->at - req->start) % size;
		size_t n = MIN(len - used, before ? req->start - t->at : size - within);

		n = MIN(n, t->end - t->at);
		if (!before)
			memcpy(t->buf + within, bytes + used, n);
		if (!before && within + n == size)
			deliver(list, (t->at - list->offset) / size, t->buf);
		t->at += n;
		used += n;
	}
	if (used < len && !req->whole) {
		blame_encoding(req->file);
		remote_fail(req->file, "the server sends more than was asked for");
	}
	return used == len;
}

/* Ask for the blocks from @first to before @end.  Return the first one that has not come. */
static u64 request(const struct fetch_list *list, u64 first, u64 end, u8 *buf)
{
	u64 from = block_start(list, first), to = block_start(list, end), next;
	struct transfer t = {
		.req = { .file = &source.image, .start = from, .end = to, .take = take_blocks },
		.at = from,
		.end = to,
		.list = list,
		.buf = buf,
	};
	const char *fault = http_get(&t.req);

	next = (MAX(t.at, from) - list->offset) / list->block_size;
	/* A server that ignores ranges begins again at each try, so its tries are all counted. */
	if (t.at == t.end || (next > first && !t.req.whole))
		source.image.failures = 0;
	if (t.at == t.end)
		return next;
	if (!fault) {
		blame_encoding(&source.image);
		check_size(&t);
	}
	http_back_off(&source.image, fault ?: "the server's reply ends too soon");
	return next;
}

static u64 next_wanted(const struct fetch_list *list, u64 index)
{
	while (index < list->blocks && isclr(list->wanted, index))
		index++;
	return index;
}

/* The end of the range that starts at @first, and skips at most @gap blocks at a time. */
static u64 range_end(const struct fetch_list *list, u64 first, u64 gap)
{
	u64 end = first + 1;

	for (u64 i = end; i < list->blocks && i - end <= gap; i++)
		if (isset(list->wanted, i))
			end = i + 1;
	return end;
}

static u64 blocks_in_ranges(const struct fetch_list *list, u64 gap)
{
	u64 total = 0;

	for (u64 first, end = 0; (first = next_wanted(list, end)) < list->blocks;) {
		end = range_end(list, first, gap);
		total += end - first;
	}
	return total;
}

void fetch_blocks(const struct fetch_list *list)
{
	u64 needed = blocks_in_ranges(list, 0), gap = MAX_GAP / list->block_size;
	size_t size = list->block_size;
	__autofree u8 *buf = xalloc(size);

	while (blocks_in_ranges(list, gap) > needed + needed / WASTE_DIVISOR)
		gap /= 2;
	progress_start("fetch", needed * size);
	for (u64 index = 0; (index = next_wanted(list, index)) < list->blocks;) {
		if (source.image.url) {
			index = request(list, index, range_end(list, index, gap), buf);
			continue;
		}
		device_require(&source.file, block_start(list, index + 1), "image");
		device_read(&source.file, buf, size, block_start(list, index));
		source.bytes += size;
		deliver(list, index++, buf);
	}
	progress_stop();
}

void fetch_reject(const struct fetch_list *list, u64 index)
{
	blame_encoding(&source.image);
	die(EXIT_CORRUPT, 0,
	    "the block at position %ju of %s does not match the root hash, and was not written: that file is damaged, or is not the manifest's image",
	    (uintmax_t)block_start(list, index), source.file.path);
}

bool fetch_reads_from(const struct stat *st)
{
	return same_inode(&source.file.st, st);
}

u64 fetched_bytes(void)
{
	return source.bytes;
}
