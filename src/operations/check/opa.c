/* Verdicts from the opa program. */
#include "validation.h"

#include <slipway/base/file.h>

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

Error *opa_available()
{
	g_autofree char *program = g_find_program_in_path("opa");
	return program ? nullptr
	               : error_new(ERR_FAILED,
	                           "its policy needs the opa program, which is not on PATH. --collect works without it");
}

static void read_input_from(void *fd)
{
	dup2(*(int *)fd, STDIN_FILENO);
}

/* With no environment, which a policy could read, and with its input, which may hold Secrets, never on a disk. */
static Error *run_opa(const char *directory, const char *const *argv, const char *input, cJSON **out)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	if (fd < 0 || pwrite(fd, input, strlen(input), 0) != (ssize_t)strlen(input)) {
		Error *err = error_new(ERR_FAILED, "hold opa's input: %s", g_strerror(errno));
		close(fd);
		return err;
	}
	g_autofree char *output = nullptr, *complaint = nullptr;
	GError *failure = nullptr;
	bool ran = g_spawn_sync(directory, (char **)argv, (char *[]){ nullptr }, G_SPAWN_SEARCH_PATH, read_input_from, &fd,
	                        &output, &complaint, nullptr, &failure);
	close(fd);
	if (!ran)
		return error_from_glib(ERR_FAILED, failure);
	g_autoptr(Error) unreadable = json_parse(output, strlen(output), out);
	return unreadable ? error_new(ERR_FAILED, "opa: %s", *complaint ? g_strstrip(complaint) : "it gave no answer")
	                  : nullptr;
}

static Error *write_into(const char *directory, const char *name, const char *text)
{
	g_autofree char *path = g_build_filename(directory, name, nullptr);
	return file_write_private(path, text, strlen(text));
}

/* All that this opa can do, less the network. */
static Error *write_capabilities(const char *directory)
{
	static const char *const reaching_out[] = { "http.send", "net.lookup_ip_addr" };
	g_autoptr(cJSON) capabilities = nullptr;
	TRY(run_opa(directory, (const char *const[]){ "opa", "capabilities", "--current", "--v0-compatible", nullptr }, "",
	            &capabilities));
	cJSON *builtins = json_get(capabilities, "builtins");
	for (size_t i = 0; i < G_N_ELEMENTS(reaching_out); i++)
		cJSON_Delete(cJSON_DetachItemViaPointer(builtins, json_find(builtins, "name", reaching_out[i])));
	json_set(capabilities, "allow_net", cJSON_CreateArray());
	g_autofree char *text = json_print(capabilities);
	return write_into(directory, "capabilities", text);
}

static Error *evaluate_in(const char *directory, const cJSON *spec, const cJSON *input, cJSON **out)
{
	TRY(write_capabilities(directory));
	TRY(write_into(directory, "validate.rego", json_get_str(spec, "rego", "")));
	int count = 0;
	JSON_EACH(module, spec, "modules") {
		g_autofree char *name = g_strdup_printf("module-%d.rego", ++count);
		TRY(write_into(directory, name, module->valuestring));
	}
	g_autofree char *text = json_print(input);
	/* Most of Lula's policies are Rego v0; this reads v1 too, where it is imported. */
	const char *const argv[] = { "opa",          "eval",          "--v0-compatible", "--capabilities=./capabilities",
		                         "--timeout=5m", "--format=json", "--data=.",        "--stdin-input",
		                         "data",         nullptr };
	TRY(run_opa(directory, argv, text, out));
	const cJSON *fault = json_first(*out, "errors");
	if (fault)
		return error_new(ERR_FAILED, "the policy is at fault: %s:%d: %s",
		                 json_get_str(fault, "location.file", "validate.rego"),
		                 (int)json_get_int(fault, "location.row", 0), json_get_str(fault, "message", ""));
	return nullptr;
}

static void remove_directory(const char *directory)
{
	g_autoptr(GDir) files = g_dir_open(directory, 0, nullptr);
	for (const char *name; files && (name = g_dir_read_name(files));) {
		g_autofree char *path = g_build_filename(directory, name, nullptr);
		g_unlink(path);
	}
	g_rmdir(directory);
}

Error *opa_evaluate(CheckRun *run)
{
	if (!run->resources->child)
		return error_new(ERR_FAILED, "nothing was collected for the policy to judge");
	const cJSON *spec = json_get(run->validation->provider, "opa-spec");
	GError *failure = nullptr;
	g_autofree char *directory = g_dir_make_tmp("slipway-policy-XXXXXX", &failure);
	if (!directory)
		return error_from_glib(ERR_FAILED, failure);
	g_autoptr(cJSON) answer = nullptr;
	Error *err = evaluate_in(directory, spec, run->resources, &answer);
	remove_directory(directory);
	TRY(err);

	const cJSON *data = json_get(answer, "result[0].expressions[0].value");
	JSON_EACH(path, spec, "output.observations") {
		const char *observed = json_get_str(data, path->valuestring, nullptr);
		json_set_member(run->observations, path->valuestring, json_str(observed));
		if (observed)
			request_say(run->request, TONE_PLAIN, "%s: %s", path->valuestring, observed);
	}
	const char *path = json_get_str(spec, "output.validation", "");
	path = *path ? path : "validate.validate";
	if (cJSON_IsTrue(json_get(data, path)))
		return nullptr;
	return error_new(ERR_FAILED, "the policy's %s is %s", path, json_get(data, path) ? "not true" : "undefined");
}
