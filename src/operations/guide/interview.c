/* The guide on a screen: a question at a time, the review, and the choices after a failure. */
#include "internal.h"

#include <slipway/base/file.h>

/* The token comes before the table's questions, and the review after them. */
constexpr int STEP_TOKEN = -1;

static int question_count()
{
	int count = 0;
	while (guide_questions[count].key)
		count++;
	return count;
}

/* *answer stays null if the operator went back. */
static Error *ask(Guide *guide, GuidePrompt prompt, char **answer)
{
	prompt.leave = prompt.leave ?: "back";
	g_autoptr(Doc) nothing = doc_new();
	guide->face->replace(guide->request, nothing);
	TRY(error_ignore(guide->face->ask(guide->request, &prompt, answer), ERR_CANCELLED));
	return request_wait(guide->request, 0);
}

static Doc *paragraph(const char *text)
{
	Doc *doc = doc_new();
	doc_add(doc, 0, TONE_DIM, "%s", text);
	return doc;
}

static char *aside_for(const Guide *guide, int step, const cJSON *answers)
{
	g_autofree char *cost = guide_cost(guide, answers);
	return g_strdup_printf("%d of %d · %s", step + 1, question_count(), cost);
}

static Error *ask_token(Guide *guide, const char *first_error, bool *answered)
{
	const GuideCloud *cloud = guide_cloud(guide);
	g_autofree char *known = g_strdup(guide->token ?: guide_found_token(guide)), *error = g_strdup(first_error);
	g_autofree char *title = g_strdup_printf("Your %s API token", cloud_about(guide->cloud)->title);
	g_autoptr(Doc) body = doc_new();
	if (known)
		doc_mark(body, 0, TONE_GOOD, "Enter uses the one %s%s. Or paste another.", guide->token ? "from before" : "in ",
		         guide->token ? "" : cloud->token_found_in);
	doc_add(body, 0, TONE_DIM, "%s", cloud->token_help);
	for (;;) {
		g_autofree char *typed = nullptr;
		TRY(ask(guide, (GuidePrompt){ title, .body = body, .error = error, .secret = true }, &typed));
		*answered = typed != nullptr;
		if (!typed)
			return nullptr;
		request_say(guide->request, TONE_BUSY, "Checking the token with %s", cloud_about(guide->cloud)->title);
		g_autoptr(Error) refusal = *typed || known ? guide_sign_in(guide, *typed ? typed : known)
		                                           : error_new(ERR_INVALID, "paste the token; it is not shown");
		if (!refusal)
			return nullptr;
		str_replace(&error, g_strdup(refusal->message));
	}
}

/* Each choice bears the cost that it would come to. */
static cJSON *priced_choices(const Guide *guide, int step)
{
	const GuideQuestion *question = &guide_questions[step];
	cJSON *choices = question->choices ? question->choices(guide) : nullptr;
	g_autoptr(cJSON) answers = json_copy(guide->answers);
	JSON_EACH(choice, choices, "") {
		json_set(answers, question->key, json_copy(json_get(choice, "value")));
		g_autofree char *aside = aside_for(guide, step, answers);
		json_set(choice, "aside", json_str(aside));
	}
	return choices;
}

static Error *ask_question(Guide *guide, int step, const char *first_error, bool *answered)
{
	const GuideQuestion *question = &guide_questions[step];
	g_autoptr(cJSON) choices = priced_choices(guide, step);
	g_autoptr(Doc) help = paragraph(question->help);
	if (question->warn)
		question->warn(guide, help);
	g_autofree char *aside = aside_for(guide, step, guide->answers), *error = g_strdup(first_error);
	g_autofree char *usual = g_strdup(guide_answer(guide, question->key)),
	                *initial = choices ? g_strdup(usual) : nullptr;
	if (!choices)
		doc_add(help, 0, TONE_PLAIN, "Type one, or Enter takes %s.", usual);
	for (;;) {
		g_autofree char *typed = nullptr;
		GuidePrompt prompt = { question->title,  aside, help, error, initial, choices, question->open_ended,
			                   question->several };
		TRY(ask(guide, prompt, &typed));
		*answered = typed != nullptr;
		g_autoptr(Error) refusal = typed ? guide_take(guide, question, *typed || choices ? typed : usual) : nullptr;
		if (!refusal)
			return nullptr;
		str_replace(&error, g_strdup(refusal->message));
		str_replace(&initial, strstr(typed, "PRIVATE KEY") ? nullptr : g_steal_pointer(&typed));
	}
}

static bool is_asked(const Guide *guide, int step)
{
	if (step == STEP_TOKEN)
		return !guide_in_sandbox(guide);
	return step < STEP_TOKEN || !guide_questions[step].skipped || !guide_questions[step].skipped(guide);
}

static Error *ask_step(Guide *guide, int step, const char *error, bool *answered)
{
	return step == STEP_TOKEN ? ask_token(guide, error, answered) : ask_question(guide, step, error, answered);
}

/* Ends at question_count, or below STEP_TOKEN if the operator backed out. */
static Error *walk(Guide *guide, int *step, bool forwards)
{
	while (*step >= STEP_TOKEN && *step < question_count()) {
		if (is_asked(guide, *step))
			TRY(ask_step(guide, *step, nullptr, &forwards));
		*step += forwards ? 1 : -1;
		if (*step > 0 && !guide->begun)
			TRY(draft_save(guide, *step, false));
	}
	return nullptr;
}

/* One answer can spoil another, as a region does a size; and a draft may have aged. */
static Error *mend_answers(Guide *guide, bool *sound)
{
	*sound = true;
	for (int step = 0; *sound && step < question_count(); step++) {
		g_autoptr(Error) refusal =
		    guide_take(guide, &guide_questions[step], guide_answer(guide, guide_questions[step].key));
		if (refusal)
			TRY(ask_question(guide, step, refusal->message, sound));
	}
	return nullptr;
}

static Error *change_an_answer(Guide *guide, bool *changed)
{
	g_autoptr(cJSON) choices = cJSON_CreateArray();
	for (int step = STEP_TOKEN; step < question_count(); step++) {
		const GuideQuestion *question = step == STEP_TOKEN ? nullptr : &guide_questions[step];
		if (is_asked(guide, step))
			json_set(choices, "[]",
			         question ? guide_choice(question->key, question->label, guide_answer(guide, question->key))
			                  : guide_choice("token", "Token", nullptr));
	}
	g_autofree char *cost = guide_cost(guide, guide->answers), *key = nullptr;
	TRY(ask(guide, (GuidePrompt){ "Which answer?", cost, .choices = choices }, &key));
	int step = question_count() - 1;
	while (step > STEP_TOKEN && !str_eq(guide_questions[step].key, key))
		step--;
	*changed = false;
	return key ? ask_step(guide, step, nullptr, changed) : nullptr;
}

static Error *show_manifests(Guide *guide, const char *text)
{
	g_autoptr(Doc) body = doc_new();
	doc_add_verbatim(body, 0, text);
	g_autoptr(cJSON) choices = JSON_LIST(guide_choice("back", "Back to the review", nullptr));
	g_autofree char *answer = nullptr;
	return ask(guide, (GuidePrompt){ "The manifests", .body = body, .choices = choices }, &answer);
}

/* *saved gets the path, unless the operator went back. */
static Error *save_manifests(Guide *guide, const char *text, char **saved)
{
	g_autoptr(Doc) help = paragraph("They hold no secret, so they are fit for git. The file must be a new one.");
	g_autofree char *initial = g_strconcat(guide_answer(guide, "name"), ".yaml", nullptr), *error = nullptr;
	for (;;) {
		g_autofree char *typed = nullptr;
		TRY(ask(guide, (GuidePrompt){ "Save the manifests as", .body = help, .error = error, .initial = initial },
		        &typed));
		g_autofree char *path = typed ? guide_expand_path(typed) : nullptr;
		g_autoptr(Error) refusal = path ? file_create_private(path, text, strlen(text)) : nullptr;
		if (!refusal) {
			*saved = g_steal_pointer(&path);
			return nullptr;
		}
		str_replace(&error, g_strdup(refusal->message));
		str_replace(&initial, g_steal_pointer(&typed));
	}
}

static Error *ask_in_review(Guide *guide, const char *saved, char **answer)
{
	g_autoptr(Doc) body = doc_new();
	if (saved)
		doc_mark(body, 0, TONE_GOOD, "Saved %s", saved);
	guide_summarize(guide, body);
	const char *note = guide_must_start_over(guide) ? "after removing what was made so far" : nullptr;
	g_autoptr(cJSON) choices = JSON_LIST(
	    guide_choice("build", "Build it", note), guide_choice("change", "Change an answer", nullptr),
	    guide_choice("show", "Show the manifests", nullptr), guide_choice("save", "Save the manifests", "for git"));
	g_autofree char *cost = guide_cost(guide, guide->answers);
	return ask(guide, (GuidePrompt){ "Review", cost, body, .choices = choices }, answer);
}

/* Takes err, and gives null if it is only the operator's "no". */
static Error *unless_declined(Guide *guide, Error *err, bool *agreed)
{
	*agreed = !err;
	return error_ignore(err, ERR_CANCELLED) ?: request_wait(guide->request, 0);
}

static Error *review(Guide *guide, bool *agreed)
{
	for (g_autofree char *saved = nullptr;;) {
		g_autoptr(cJSON) manifests = nullptr;
		g_autofree char *answer = nullptr;
		TRY(mend_answers(guide, agreed));
		if (*agreed)
			TRY(ask_in_review(guide, saved, &answer));
		*agreed = false;
		g_clear_pointer(&saved, g_free);
		if (!answer)
			return nullptr;
		TRY(guide_manifests(guide, &manifests));
		g_autofree char *text = guide_print_manifests(manifests);
		bool changed = false;
		if (str_eq(answer, "change"))
			TRY(change_an_answer(guide, &changed));
		else if (str_eq(answer, "show"))
			TRY(show_manifests(guide, text));
		else if (str_eq(answer, "save"))
			TRY(save_manifests(guide, text, &saved));
		else
			TRY(unless_declined(guide, guide_must_start_over(guide) ? guide_remove(guide) : guide_confirm(guide),
			                    agreed));
		if (changed && !guide->begun)
			TRY(draft_save(guide, question_count(), false));
		if (*agreed)
			return nullptr;
	}
}

/* Sets *retry, or else ends the guide. */
static Error *offer_ways_out(Guide *guide, const Error *failure, bool *retry)
{
	g_autoptr(Doc) body = doc_new();
	doc_mark(body, 0, TONE_BAD, "%s", failure->message);
	g_autoptr(cJSON) choices = JSON_LIST(guide_choice("retry", "Retry", "it goes on from where it stopped"),
	                                     guide_choice("change", "Change an answer", nullptr),
	                                     guide_choice("remove", "Remove all that was made", "and stop paying for it"));
	g_autofree char *title = g_strdup_printf("The build of %s has stopped", guide_answer(guide, "name"));
	for (*retry = false; !*retry;) {
		g_autofree char *answer = nullptr;
		bool done = false;
		TRY(ask(guide, (GuidePrompt){ title, .body = body, .choices = choices, .leave = "decide later" }, &answer));
		if (!answer)
			return error_new(ERR_WAITING,
			                 "%s\nWhat was made stays, and is billed. The guide goes on with it next time.",
			                 failure->message);
		*retry = str_eq(answer, "retry");
		if (str_eq(answer, "change"))
			TRY(change_an_answer(guide, &done));
		if (done)
			TRY(review(guide, retry));
		if (str_eq(answer, "remove")) {
			TRY(unless_declined(guide, guide_remove(guide), &done));
			if (done)
				return nullptr;
		}
		/* A change that was not built is dropped. */
		if (!*retry && guide->begun) {
			cJSON_Delete(guide->answers);
			guide->answers = json_copy(guide->begun);
		}
	}
	return nullptr;
}

static Error *build(Guide *guide)
{
	for (bool retry = true; retry;) {
		g_autoptr(Error) failure = guide_build(guide);
		if (!failure || failure->kind == ERR_CANCELLED)
			return g_steal_pointer(&failure);
		TRY(offer_ways_out(guide, failure, &retry));
	}
	return nullptr;
}

/* Gives the step to begin at. */
static Error *take_up_draft(Guide *guide, int *step)
{
	bool unfinished = false;
	TRY(guide_build_is_unfinished(guide->request, &unfinished));
	g_autoptr(cJSON) draft = guide_draft(guide_in_sandbox(guide));
	if (!draft)
		return nullptr;
	cJSON_Delete(guide->answers);
	guide->answers = json_take(draft, "answers");
	str_replace(&guide->namespace, g_strdup(json_get_str(draft, "namespace", guide->namespace)));
	guide->kubeconfig_path = g_strdup(json_get_str(draft, "output", nullptr));
	*step = CLAMP((int)json_get_int(draft, "step", 0), 0, question_count());
	TRY(guide_recall(guide));
	if (unfinished && !guide->begun) {
		draft_drop(guide->request->session, guide_answer(guide, "name"));
		return error_new(ERR_WAITING, "%s has been finished meanwhile", guide_answer(guide, "name"));
	}
	return nullptr;
}

Error *guide_interview(Request *request, const GuideFace *face, CloudId cloud, bool resume, bool *went_back)
{
	g_autoptr(Guide) guide = guide_new(request, face, cloud);
	int step = 0;
	TRY(guide_check_store(guide));
	if (resume)
		TRY(take_up_draft(guide, &step));
	if (guide->begun) {
		/* For the prices. If the token no longer works, the build says so and offers a way out. */
		g_autofree char *token = g_strdup(guide->token);
		error_free(guide_sign_in(guide, token));
		return build(guide);
	}
	bool forwards = true;
	if (guide_in_sandbox(guide))
		TRY(guide_sign_in(guide, guide_found_token(guide)));
	else
		TRY(ask_token(guide, nullptr, &forwards));
	for (bool agreed = false; !agreed; step--, forwards = false) {
		if (guide->catalogue)
			TRY(walk(guide, &step, forwards));
		*went_back = !guide->catalogue || step < STEP_TOKEN;
		if (*went_back)
			return nullptr;
		TRY(review(guide, &agreed));
	}
	return build(guide);
}
