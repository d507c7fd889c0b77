//! Harbor's tasks that need more than one plain container.

use serde_json::{Value, json};

use crate::support::*;

const FETCH: &str = "fetch() { python3 -c 'import sys, urllib.request as it; print(it.urlopen(sys.argv[1], timeout=20).read().decode())' \"$1\" 2>&1 | tail -1; }";

fn rewarding(condition: &str) -> String {
    format!(
        "{FETCH}\n{condition} && reward=1 || reward=0\necho $reward > /logs/verifier/reward.txt\n"
    )
}

fn evaluated(project: &Project, lines: &str) -> (Value, Value) {
    project.write("it.py", acting(lines));
    let report = project.run("eval it.py --json").exits(0).json();
    (
        project.lines(&format!("{}/scores.jsonl", report["results"].as_str().unwrap())).remove(0),
        report,
    )
}

fn shell(command: &str) -> String {
    format!("return sh({})", json!(format!("{FETCH}\n{command}")))
}

#[test]
fn only_a_task_that_leaves_a_server_running_is_tested_in_the_harness_s_container() {
    if !has_docker() {
        return;
    }
    let project = coding();
    let (_, report) = evaluated(&project, "pass");
    assert!(!report["caveats"].to_string().contains("own container"), "{report}");

    let serve = "echo -n up > index.html; setsid python3 -m http.server 8000 &> /dev/null &
until (exec 3<> /dev/tcp/127.0.0.1/8000) 2> /dev/null; do sleep .1; done";
    project.write("tasks/add/solution/solve.sh", serve);
    project
        .write("tasks/add/tests/test.sh", rewarding("[[ $(fetch http://127.0.0.1:8000) == up ]]"));
    project.run("check").exits(0).prints("1 of 1 reference solutions pass").prints("own container");
    let (result, report) = evaluated(&project, &shell(&format!("{serve}; ls /tests")));
    assert_eq!(result["score"], 1.0);
    assert_has(result["answer"].as_str().unwrap(), "No such file");
    assert_has(&report["caveats"].to_string(), "the tests ran in the harness's own container");

    project.write("tasks/add/task.toml", "[verifier]\nenvironment_mode = \"separate\"\n");
    project.run("check").exits(2).prints("0 of 1 reference solutions pass");
}

#[test]
fn services_are_reached_by_name_and_outlive_the_work() {
    if !has_docker() {
        return;
    }
    let project = coding();
    let compose = r#"services:
  main:
    depends_on: {counter: {condition: service_healthy}}
    environment: ["COUNTER=http://counter:${PORT:-8000}"]
  counter:
    image: host
    working_dir: /tmp
    command:
      - python3
      - -c
      - |
        import http.server as it, itertools, time
        time.sleep(2)
        count = itertools.count(1)
        class Handler(it.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200), self.end_headers(), self.wfile.write(b"%d" % next(count))
        it.HTTPServer(("", 8000), Handler).serve_forever()
    healthcheck:
      test: ["CMD", "bash", "-c", "exec 3<> /dev/tcp/127.0.0.1/8000"]
      interval: 1s
      retries: 300
"#;
    project.write("tasks/add/environment/docker-compose.yaml", compose);
    project.write("tasks/add/solution/solve.sh", format!("{FETCH}\nfetch $COUNTER"));
    project.write("tasks/add/tests/test.sh", rewarding("[[ $(fetch $COUNTER) == 2 ]]"));
    // The host would refuse a connection at the network's gateway. With no host there, none is answered.
    let work = r#"fetch $COUNTER; ls; getent hosts example.invalid
gateway=$(hostname -I | awk -F. '{ print $1 "." $2 "." $3 "." int($4 / 64) * 64 + 1 }')
timeout 5 bash -c "exec 3<> /dev/tcp/$gateway/9" 2>&1 | grep refused"#;
    let (result, report) = evaluated(&project, &shell(work));
    assert_eq!(json!([result["score"], result["answer"]]), json!([1.0, "1\n"]));
    let owner = format!(
        "label=metaharness.owner={}",
        report["results"].as_str().unwrap().rsplit('/').next().unwrap()
    );
    assert_eq!(
        docker(&["network", "ls", "-q", "--filter", &owner])
            + &docker(&["ps", "-aq", "--filter", &owner]),
        ""
    );

    project.write(
        "tasks/add/environment/docker-compose.yaml",
        compose.replace("time.sleep(2)", "exit('no database')"),
    );
    project.run("eval it.py").exits(1).says("cannot start the service counter").says("no database");
}

#[test]
fn a_list_of_allowed_hosts_opens_those_and_no_others() {
    if !has_docker() {
        return;
    }
    // Two servers of this test's, on Docker's own network, stand for hosts on the internet.
    let serve = |_| {
        let script = "cd /tmp; echo -n reached > index.html; timeout 900 python3 -m http.server 80";
        let id = docker(&[
            "run",
            "-d",
            "--rm",
            "-v",
            "/usr:/usr:ro",
            "metaharness-host:1",
            "/usr/bin/bash",
            "-c",
            script,
        ]);
        let address =
            docker(&["inspect", "-f", "{{.NetworkSettings.Networks.bridge.IPAddress}}", id.trim()]);
        (id.trim().to_owned(), address.trim().to_owned())
    };
    let project = coding();
    project.run("check").exits(0);
    let [(first, allowed), (second, other)] = [0, 1].map(serve);
    let rule = format!("[agent]\nnetwork_mode = \"allowlist\"\nallowed_hosts = [\"{allowed}\"]\n");
    project.write("tasks/add/task.toml", rule);
    let work = shell(&format!(
        "fetch http://{allowed}; fetch http://{other}; no_proxy='*' fetch http://{allowed}"
    ));
    let closed = evaluated(&project, &work).0["answer"].to_string();
    project.set("environment", "network = \"all\"");
    let opened = evaluated(&project, &work).0["answer"].as_str().unwrap().to_owned();
    docker(&["rm", "-f", &first, &second]);
    assert!(!closed.contains("reached"), "{closed}");
    let [through, refused, around] = Vec::from_iter(opened.lines())[..] else { panic!("{opened}") };
    assert_eq!(through, "reached");
    assert_has(refused, "403");
    assert_has(around, "URLError");
}

#[test]
fn a_verifier_s_own_image_gets_only_the_artifacts() {
    if !has_docker() {
        return;
    }
    let project = coding();
    // There may be no registry, so the image is this machine's bash with its libraries.
    let copy = "cp --parents -L $(for it in bash timeout rm; do type -P $it; ldd $(type -P $it) | grep -o '/[^ ]*'; done | sort -u) tasks/add/tests/root";
    project.write("tasks/add/tests/root/tests/test.sh", "echo /app/*\n[[ $(bash /app/add.sh 2 3) == 5 ]]; echo $((!$?)) > /logs/verifier/reward.txt\n");
    project
        .pipe("bash", "-s", &format!("{copy}; chmod +x tasks/add/tests/root/tests/test.sh"))
        .exits(0);
    project.write("tasks/add/tests/Dockerfile", "FROM scratch\nCOPY root /\nWORKDIR /tests\n");
    project.write(
        "tasks/add/task.toml",
        "artifacts = [\"add.sh\"]\n[verifier]\nenvironment_mode = \"separate\"\n",
    );
    let (result, _) = evaluated(&project, &format!("ctx.write('add.sh', '{FIXED}')"));
    assert_eq!(json!([result["score"], result["feedback"]]), json!([1.0, "/app/add.sh\n"]));
}

#[test]
fn a_harness_is_told_of_skills_and_servers_once_the_container_is_healthy() {
    if !has_docker() {
        return;
    }
    let project = coding();
    let settings = r#"[environment]
skills_dir = "/skills"
mcp_servers = [{ name = "notes", transport = "streamable-http", url = "http://notes:8000/mcp" }]
healthcheck = { command = "[ -e /tmp/one ] && touch /tmp/two || ! touch /tmp/one", interval_sec = 0.2, retries = 9 }
"#;
    project.write("tasks/add/task.toml", settings);
    let answer =
        evaluated(&project, "return instruction + sh('ls /tmp/two')").0["answer"].to_string();
    for part in ["Skills are in /skills", "`notes` is at `http://notes:8000/mcp`", ")./tmp/two"] {
        assert_has(&answer, part);
    }
}
