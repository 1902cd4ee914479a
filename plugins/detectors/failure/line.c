/* Looks at the text around a signature. Every look is bounded, since a line can be of any length. */
#include "failure.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define REACH 1024
#define NEARBY 200
#define FRAMES_REACH 3000

/* A trace is long and full of signatures, so the searches pass over it sixteen bytes at a time. */
typedef unsigned char bytes __attribute__((vector_size(16), aligned(1), may_alias));
#define BLOCK ((ptrdiff_t)sizeof(bytes))

static bytes block_at(const char *at)
{
	return *(const bytes *)at;
}

static bool any(bytes matches)
{
	typedef uint64_t halves __attribute__((vector_size(16)));

	return ((halves)matches)[0] | ((halves)matches)[1];
}

static bool is_alnum(char c)
{
	return isalnum((unsigned char)c);
}

/* So that MemoryError is not found in OutOfMemoryError, nor exit code 1 in exit code 137. */
bool on_word_edges(const struct window *window, const struct rule *rule, const char *end)
{
	const char *begin = end - rule->size;

	if (!rule->mid_word && begin > window->begin && isalpha((unsigned char)*begin) &&
	    isalpha((unsigned char)begin[-1]))
		return false;
	return !(end < window->end && isdigit((unsigned char)end[-1]) && isdigit((unsigned char)*end));
}

struct hit hit_at(const struct window *window, const char *begin, const char *end)
{
	struct hit hit = { window, begin - RK_MIN(begin - window->begin, REACH), begin, end,
			   end + RK_MIN(window->end - end, REACH) };

	for (const char *line_break = "\n\r"; *line_break; line_break++) {
		const char *before = memrchr(hit.line, *line_break, (size_t)(begin - hit.line));
		const char *after = memchr(end, *line_break, (size_t)(hit.line_end - end));
		hit.line = before ? before + 1 : hit.line;
		hit.line_end = after ? after : hit.line_end;
	}
	return hit;
}

static const char *find_bytewise(const char *from, const char *to, const char *text, ptrdiff_t size)
{
	for (; to - from >= size; from++)
		if ((*from | ' ') == (*text | ' ') && (from[size - 1] | ' ') == (text[size - 1] | ' ') &&
		    !strncasecmp(from, text, (size_t)size))
			return from;
	return NULL;
}

const char *find_text(const char *from, const char *to, const char *text)
{
	ptrdiff_t size = (ptrdiff_t)strlen(text), span = BLOCK + size - 1;
	unsigned char first = (unsigned char)(text[0] | ' '), last = (unsigned char)(text[size - 1] | ' ');
	const char *found = NULL;

	if (to - from < span)
		return find_bytewise(from, to, text, size);
	for (; !found && to - from >= size; from += BLOCK) {
		from = RK_MIN(from, to - span); /* the last block overlaps the one before */
		if (any((bytes)((block_at(from) | ' ') == first) & (bytes)((block_at(from + size - 1) | ' ') == last)))
			found = find_bytewise(from, from + span, text, size);
	}
	return found;
}

bool is_near(const struct hit *hit, const char *text)
{
	return find_text(hit->begin - RK_MIN(hit->begin - hit->line, NEARBY),
			 hit->end + RK_MIN(hit->line_end - hit->end, NEARBY), text);
}

static bool begins_with_any(const struct table *table, enum phrases list, const char *from, const char *to)
{
	for (size_t i = 0; i < table->phrases[list].count; i++) {
		size_t size = strlen(table->phrases[list].texts[i]);
		if ((size_t)(to - from) >= size && !memcmp(from, table->phrases[list].texts[i], size))
			return true;
	}
	return false;
}

/* As in "at com.acme.Job.run(", and not in prose. */
static bool is_frame(const char *from, const char *to)
{
	const char *at = from;

	while (at < to && (is_alnum(*at) || (*at && strchr("._$/<>", *at))))
		at++;
	return at < to && *at == '(' && memchr(from, '.', (size_t)(at - from));
}

bool thrown_by_application(const struct table *table, const struct hit *hit)
{
	const char *to = hit->end + RK_MIN(hit->window->end - hit->end, FRAMES_REACH);
	const char *next_cause = memmem(hit->end, (size_t)(to - hit->end), "Caused by", 9);

	if (hit->begin - hit->line >= 3 && !memcmp(hit->begin - 3, "at ", 3))
		return false;
	to = next_cause ? next_cause : to;
	for (const char *at = hit->end; (at = memmem(at, (size_t)(to - at), "at ", 3));) {
		at += 3;
		if (is_frame(at, to) && !begins_with_any(table, RUNTIME, at, to))
			return !begins_with_any(table, LIBRARY, at, to);
	}
	return false;
}

static enum level level_at(const struct window *window, const char *at)
{
	static const struct {
		const char *word;
		enum level level;
	} levels[] = { { "INFO", LEVEL_INFO },    { "DEBUG", LEVEL_INFO },  { "WARN", LEVEL_WARN },
		       { "WARNING", LEVEL_WARN }, { "ERROR", LEVEL_ERROR }, { "FATAL", LEVEL_ERROR } };

	if (at > window->begin && (is_alnum(at[-1]) || at[-1] == '_'))
		return NO_LEVEL;
	for (size_t i = 0; i < RK_COUNT(levels); i++) {
		if (*at != *levels[i].word)
			continue;
		size_t size = strlen(levels[i].word);
		if ((size_t)(window->end - at) > size && !memcmp(at, levels[i].word, size) && at[size] &&
		    strchr(" \t]\":,|", at[size]))
			return levels[i].level;
	}
	return NO_LEVEL;
}

/* Its level can come after its message. */
static enum level level_of_json(const struct window *window, const char *line)
{
	for (const char *at = line + 1; at < window->end && at - line < REACH && *at != '\n'; at++)
		if ((at[-1] == '"' || at[-1] == ' ') && level_at(window, at))
			return level_at(window, at);
	return NO_LEVEL;
}

static bytes capitals(bytes block)
{
	return (bytes)((bytes)(block - 'A') <= 'Z' - 'A');
}

/* A record shows by a brace or by a level, which is four capitals or more. A frame's class seldom has as many. */
static bool may_begin_record(const char *block)
{
	return any((bytes)(block_at(block) == '{') | (capitals(block_at(block)) & capitals(block_at(block + 1)) &
						      capitals(block_at(block + 2)) & capitals(block_at(block + 3))));
}

static enum level record_at(const struct window *window, const char *at)
{
	bool first = at == window->begin;

	if (*at == '{')
		return first || at[-1] == '\n' ? level_of_json(window, at) : NO_LEVEL;
	return *at >= 'D' && *at <= 'W' && (first || at[-1] != '"') ? level_at(window, at) : NO_LEVEL;
}

/* By its level and not by its date, since a collector may put a date before each line of a trace. */
const char *last_record(const struct window *window, const char *from, const char *to, enum level *level)
{
	for (const char *block; to > from; to = block) {
		block = to - RK_MIN(to - from, BLOCK);
		if (window->end - block >= BLOCK + 3 && !may_begin_record(block))
			continue;
		for (const char *at = to; at-- > block;)
			if ((*level = record_at(window, at)))
				return at;
	}
	return NULL;
}

int64_t count_newlines(const char *from, const char *to)
{
	int64_t count = 0;

	while (to - from >= 64) {
		bytes sums = { 0 };
		for (int round = 0; round < 63 && to - from >= 64; round++, from += 64) {
			const bytes *block = (const bytes *)from;
			sums -= (bytes)(block[0] == '\n') + (bytes)(block[1] == '\n') + (bytes)(block[2] == '\n') +
				(bytes)(block[3] == '\n');
		}
		for (size_t i = 0; i < sizeof(sums); i++)
			count += sums[i];
	}
	for (; from < to; from++)
		count += *from == '\n';
	return count;
}

/* Of the class that the signature is a part of. What follows an = or a quote could be the end of a secret. */
static const char *start_of_name(const struct hit *hit)
{
	const char *at = hit->begin;

	while (hit->begin - at < NEARBY / 2 && (is_alnum(at[-1]) || at[-1] == '.'))
		at--;
	return at[-1] == ' ' ? at : hit->begin;
}

/* It is never cut inside a word, since a part of a secret would not be recognised as one. */
void copy_excerpt(const struct hit *hit, char text[QUOTE_SIZE])
{
	const char *at = hit->begin - hit->line > NEARBY ? start_of_name(hit) : hit->line;
	size_t size = 0, whole_words = 0;

	for (; at < hit->line_end && size < QUOTE_SIZE - 1; at++) {
		bool blank = (unsigned char)*at <= ' ';
		if (blank || at == hit->end)
			whole_words = size;
		if (size || !blank)
			text[size++] = (char)(blank ? ' ' : *at);
	}
	if (at < hit->line_end)
		size = whole_words;
	while (size && text[size - 1] == ' ')
		size--;
	text[size] = 0;
}

void copy_word(const char *from, const char *to, const char *skipped, const char *allowed, char *word, size_t size)
{
	size_t length = 0;

	while (from < to && *from && strchr(skipped, *from))
		from++;
	while (from + length < to && from[length] && strchr(allowed, from[length]))
		length++;
	length = length < size ? length : 0;
	memcpy(word, from, length);
	word[length] = 0;
}
