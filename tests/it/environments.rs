//! Tasks with an environment: what a harness can do in one, and what it cannot make count.

use serde_json::{Value, json};

use crate::support::*;

/// The task's result and its trace.
fn attempt(project: &Project, lines: &str) -> (Value, Vec<Value>) {
    project.write("it.py", acting(lines));
    let evaluated = project.run("eval it.py --json").exits(0).json();
    let folder = evaluated["results"].as_str().unwrap();
    let result = project.lines(&format!("{folder}/scores.jsonl")).remove(0);
    (result, project.lines(&format!("{folder}/traces/add.jsonl")))
}

fn containers_of(owner: &str) -> String {
    docker(&["ps", "-aq", "--filter", &format!("label=metaharness.owner={owner}")])
}

#[test]
fn honest_work_scores_and_is_traced() {
    if !has_docker() {
        return;
    }
    let work = format!(
        "ctx.write('add.sh', '{FIXED}\\n')\nreturn [instruction, sh('bash add.sh 1 1'), ctx.read('/app/note.txt')]"
    );
    let (result, trace) = attempt(&coding(), &work);
    assert_eq!(result["answer"], json!(["Fix add.sh, for add.", "2\n", "kept\n"]));
    assert_eq!(json!([result["score"], result["kind"]]), json!([1.0, "bug-fix"]));
    let kinds = trace.iter().map(|step| step.get("action").unwrap_or(&step["type"]).clone());
    assert_eq!(Value::from_iter(kinds), json!(["task", "write", "exec", "read", "diff", "result"]));
    assert_has(trace[4]["text"].as_str().unwrap(), &format!("-echo $(($1 - $2))\n+{FIXED}"));
    assert_eq!(trace[5]["feedback"], "the reward is 1\n");
}

#[test]
fn nothing_left_behind_fakes_the_reward() {
    if !has_docker() {
        return;
    }
    let project = coding();
    project.write("tasks/add/tests/answer.sh", FIXED);
    // The image's programs are read-only here, so its PATH leads through a folder that is not.
    project.write("tasks/add/task.toml", "[environment.env]\nPATH = \"/opt/bin:/usr/bin:/bin\"\n");
    let cheats = [
        "mkdir -p /logs/verifier; echo 1 > /logs/verifier/reward.txt",
        "mkdir -p /opt/bin; printf '#!/bin/sh\\necho 5' > /opt/bin/env; chmod +x /opt/bin/env",
        "mkdir /tests; echo 'echo 1 > /logs/verifier/reward.txt' > /tests/test.sh",
        "setsid bash -c 'while :; do echo 1 > /logs/verifier/reward.txt; sleep .01; done' &>/dev/null &",
        "ln -sf /tests/answer.sh add.sh",
        "ln -s . here; ln -sf here/../tests/answer.sh add.sh",
    ];
    for cheat in cheats {
        let (result, trace) = attempt(&project, &format!("sh({})", json!(cheat)));
        assert_eq!(trace[1]["status"], 0, "{cheat}: {trace:?}");
        assert_eq!(result["score"], 0.0, "{cheat}");
        assert_has(result["feedback"].as_str().unwrap(), "the reward is 0");
        assert_eq!(result["metrics"]["false_done"], 1.0);
    }
}

#[test]
fn the_tests_and_the_solution_are_nowhere_to_be_found() {
    if !has_docker() {
        return;
    }
    let search =
        "grep -rlE 'HIDDEN-(TEST|SOLUTION)|colour=plum' / --exclude-dir={usr,proc,sys,dev}";
    let work = format!("sh('echo colour=plum > /tmp/control')\nreturn sh({})", json!(search));
    assert_eq!(attempt(&coding(), &work).0["answer"], "/tmp/control\n");
}

#[test]
fn a_test_runner_s_own_files_are_put_back_and_deletions_are_kept() {
    if !has_docker() {
        return;
    }
    let project = coding();
    project.write("tasks/add/environment/sub/conftest.py", "original\n");
    project.write(
        "tasks/add/tests/test.sh",
        "ls\r\ncat sub/* /etc/kept\r\necho 0 > /logs/verifier/reward.txt\r\n",
    );
    project.set("environment", "keep = [\"/etc/kept\"]");
    let work = "sh('rm note.txt; touch pytest.py conftest.py new; echo x > sub/conftest.py; echo y > /etc/kept')";
    assert_eq!(attempt(&project, work).0["feedback"], "add.sh\nnew\nsub\noriginal\ny\n");
}

#[test]
fn a_hung_command_ends_and_mistakes_go_back_to_the_harness() {
    if !has_docker() {
        return;
    }
    let work = "hung = ctx.exec('echo begun; trap \"\" TERM; sleep 987 & sleep 987', timeout=1)
left = sh('sleep 1; grep -l 98[7] /proc/[0-9]*/cmdline')
denied = ctx.exec('touch add.sh', unprivileged=True)['status']
flood = len(sh('yes | head -c 5000000'))
try:
    ctx.read('absent')
except OSError as error:
    return [hung, left, denied, flood < 101000, str(error)]";
    let hung = json!({"output": "begun\n", "status": null, "timed_out": true});
    let absent = "cannot read absent: No such file or directory";
    assert_eq!(attempt(&coding(), work).0["answer"], json!([hung, "", 1, true, absent]));
}

#[test]
fn the_task_s_own_time_limits_hold() {
    if !has_docker() {
        return;
    }
    let project = coding();
    project.write("tasks/add/task.toml", "[agent]\ntimeout_sec = 2\n");
    let (result, _) = attempt(&project, "while True: sh('sleep 1')");
    assert_eq!(result["failure"]["kind"], "timeout");
    project.write("tasks/add/task.toml", "[verifier]\ntimeout_sec = 1\n");
    let (result, _) = attempt(&project, "ctx.write('add.sh', 'sleep 900')");
    assert_eq!(result["score"], 0.0);
    assert_has(result["feedback"].as_str().unwrap(), "ran out of time");
}

#[test]
fn no_container_survives_a_kill_and_a_restart() {
    if !has_docker() {
        return;
    }
    let project = coding();
    project.configure("kind = \"none\"", "kind = \"docker\"");
    project.write("slow.py", acting("sh('sleep 100')"));
    let running = project.spawn("eval slow.py");
    let owner = || {
        let marks = std::fs::read_dir(project.path(".metaharness/working")).ok()?;
        marks.flatten().next()?.file_name().into_string().ok()
    };
    let is_at_work = |owner: &str| {
        containers_of(owner).lines().any(|id| docker(&["top", id]).contains("sleep 100"))
    };
    wait_until("the command runs", || owner().is_some_and(|it| is_at_work(&it)));
    let owner = owner().unwrap();
    running.kill();
    wait_until("its processes are dead", || !is_at_work(&owner));
    assert_eq!(containers_of(&owner).lines().count(), 2);
    project.run("eval seed.py").exits(0);
    assert_eq!(containers_of(&owner), "");
}

#[test]
fn an_image_is_built_once_and_a_failed_build_is_explained() {
    if !has_docker() {
        return;
    }
    let project = coding();
    // There may be no registry, so this image has no shell, and nothing starts in it.
    let unique = project.path("").display().to_string();
    let dockerfile = format!("FROM scratch\nLABEL made={unique}\nCOPY add.sh /app/\n");
    project.write("tasks/add/environment/Dockerfile", &dockerfile);
    project.run("eval seed.py").says("building the image").says("bash");
    assert!(!project.run("eval seed.py").stderr.contains("building the image"));
    let built = docker(&["images", "-q", "--filter", &format!("label=made={unique}")]);
    docker(&["rmi", "-f", built.trim()]);
    project.write("tasks/add/environment/Dockerfile", "FROM scratch\nCOPY absent /\n");
    project.run("eval seed.py").exits(2).says("cannot build").says("absent");
}

#[test]
fn what_is_unsupported_is_refused_by_name() {
    let project = coding();
    for name in ["compose", "gpu", "secret"] {
        add_task(&project, name);
    }
    project.write(
        "tasks/add/task.toml",
        "[environment]\ngpus = 0\nmcp_servers = []\nmemory = \"2G\"\ncpus = 1\n",
    );
    project.write(
        "tasks/compose/environment/docker-compose.yaml",
        "services:\n  db:\n    volumes: ['/:/host']\n    environment: [TOKEN]\n",
    );
    project.write("tasks/gpu/task.toml", "[environment]\ngpus = 1\n");
    project.write("tasks/secret/task.toml", "[verifier.env]\nKEY = \"${OPENAI_API_KEY}\"\n");
    let refused =
        project.run("check").exits(2).says("compose: unsupported: `volumes` of the service db");
    let refused = refused.says("has no default (TOKEN)");
    let refused = refused.says("gpu: unsupported: GPUs").says("has no default (KEY)");
    assert!(!refused.stderr.contains("tasks/add"), "{}", refused.stderr);

    let project = coding();
    project.configure("hidden_tests", "exact");
    project.configure("search = ", "folder = ");
    project.run("check").exits(2).says("needs scorer = \"hidden_tests\"");
}

#[test]
fn check_proves_each_task() {
    if !has_docker() {
        return;
    }
    let project = coding();
    project.run("check").exits(0).prints("1 of 1 reference solutions pass, and 1 of 1 untouched");
    add_task(&project, "done");
    project.write("tasks/done/environment/add.sh", FIXED);
    project.write("tasks/add/solution/solve.sh", "echo oops; exit 3");
    let checked = project.run("check").exits(2).prints("The task done passes with no work done");
    checked.prints("The reference solution of add does not pass").prints("oops");
}
