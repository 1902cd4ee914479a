/* The DFS API of Data Lake Storage and OneLake. */
#include "base/json.h"
#include "storage/remote.h"

#include <rekindle/task.h>
#include <rekindle/text.h>

static void address(struct rk_task *task, const struct store_step *step, struct rk_request *request)
{
	const char *query =
		rk_format(task, "resource=filesystem&recursive=%s", step->lookup->recursive ? "true" : "false");

	if (*step->path)
		query = rk_format(task, "%s&directory=%s", query, rk_url_encode(task, step->path));
	if (step->page)
		query = rk_format(task, "%s&continuation=%s", query, rk_url_encode(task, step->page));
	store_azure_address(task, step, query, request);
}

struct page {
	struct rk_task *task;
	struct store_step *step;
};

static int take_path(void *context, const cJSON *item)
{
	const struct page *page = context;

	return store_take_entry(page->task, page->step,
				(struct rk_store_entry){
					.name = rk_json_text(item, "name"),
					.size = rk_json_amount(item, "contentLength", -1),
					.modified_at = rk_parse_time(rk_json_text(item, "lastModified")),
					.directory = rk_json_true(item, "isDirectory"),
				});
}

static int take_page(struct rk_task *task, struct store_step *step, const struct rk_request *request)
{
	int result =
		rk_json_stream(request->reply, request->reply_size, "paths", take_path, &(struct page){ task, step });

	step->next_page = rk_reply_header(task, request, "x-ms-continuation");
	return result == -EBADMSG ? store_not_a_listing(task, step) : result;
}

const struct store_protocol store_dfs = {
	.address = address,
	.take_page = take_page,
	.take_file = store_azure_take_file,
	.take_error = store_azure_take_error,
};
