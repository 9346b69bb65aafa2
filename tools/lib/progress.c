// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The progress bar.  The lock of stderr guards it. */
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <time.h>

#include "tool.h"

#define FIRST_DRAW	0.5
#define REDRAW		0.1
#define BAR		"########################"
#define BAR_WIDTH	((int)sizeof(BAR) - 1)

static struct {
	atomic_bool active;
	bool drawn;
	const char *label;
	u64 bytes, total;
	double start, due;
} bar;

double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void draw(double now)
{
	double mib = (double)bar.bytes / MiB, rate = mib / (now - bar.start);
	struct winsize window = {};
	char line[128];

	if (bar.total) {
		double part = MIN((double)bar.bytes / bar.total, 1);

		snprintf(line, sizeof(line), "%s [%-*.*s] %3d%%  %.0f MiB/s  %.0f s left",
			 bar.label, BAR_WIDTH, (int)(part * BAR_WIDTH), BAR,
			 (int)(part * 100), rate, (now - bar.start) * (1 - part) / part);
	} else {
		snprintf(line, sizeof(line), "%s %.0f MiB  %.0f MiB/s", bar.label, mib, rate);
	}
	/* A line that wrapped could not be erased. */
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	fprintf(stderr, "\r%.*s\033[K", (window.ws_col ?: 80) - 1, line);
	bar.drawn = true;
	bar.due = now + REDRAW;
}

void progress_start(const char *label, u64 total)
{
	bar.label = label;
	bar.bytes = 0;
	bar.total = total;
	bar.start = seconds();
	bar.due = bar.start + FIRST_DRAW;
	bar.active = isatty(STDERR_FILENO);
}

void progress_add(u64 bytes)
{
	double now;

	if (!bar.active || !bytes)
		return;
	now = seconds();
	flockfile(stderr);
	bar.bytes += bytes;
	if (bar.active && now >= bar.due)
		draw(now);
	funlockfile(stderr);
}

void progress_pause(void)
{
	flockfile(stderr);
	if (bar.drawn)
		fputs("\r\033[K", stderr);
	bar.drawn = false;
}

void progress_resume(void)
{
	funlockfile(stderr);
}

void progress_stop(void)
{
	progress_pause();
	bar.active = false;
	progress_resume();
}
