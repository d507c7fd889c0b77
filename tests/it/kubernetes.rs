//! The Kubernetes back end, on a cluster that is named for the purpose: see `tests/kubernetes/cluster.sh`.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::sandboxes::{conforms, contains};
use crate::support::*;

/// The variables that lead to it. The user's own `KUBECONFIG` is never used.
fn cluster() -> Option<[(&'static str, &'static str); 2]> {
    let named = |name| std::env::var(name).ok().map(|value| &*value.leak());
    let found = named("METAHARNESS_TEST_KUBECONFIG").zip(named("METAHARNESS_TEST_IMAGE"));
    let found = found.filter(|_| cfg!(feature = "kubernetes"));
    if found.is_none() {
        skip(
            "it needs the `kubernetes` feature, METAHARNESS_TEST_KUBECONFIG and METAHARNESS_TEST_IMAGE",
        );
    }
    found.map(|(config, image)| [("KUBECONFIG", config), ("METAHARNESS_IMAGE", image)])
}

fn on(cluster: [(&str, &str); 2], mock: &Mock) -> Project {
    let project = cluster.iter().fold(toy(mock), |it, (name, value)| it.with_env(name, value));
    project.configure("kind = \"none\"", "kind = \"kubernetes\"\nspread = 3\nallow_network = true");
    project
}

fn kubectl(config: &str, line: &str) -> String {
    let mut kubectl = Command::new("kubectl");
    let ran = kubectl.args(["--kubeconfig", config, "-n", "metaharness"]).args(line.split(' '));
    let ran = ran.output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    String::from_utf8(ran.stdout).unwrap()
}

#[test]
fn kubernetes_conforms_and_contains() {
    if let Some(cluster) = cluster() {
        conforms("kubernetes", &cluster);
        contains("kubernetes", &cluster);
    }
}

#[test]
fn an_evaluation_spreads_over_pods_that_carry_no_token() {
    let Some(cluster) = cluster() else { return };
    let mock = Script::default().serve();
    let project = on(cluster, &mock);
    let report = "import os, socket\nassert not os.path.exists('/var/run/secrets')\nctx.llm(instruction)\nreturn socket.gethostname()";
    project.write("where.py", acting(report));
    let evaluated = project.run("eval where.py --json").exits(0).json();
    assert_eq!(evaluated["failures"], 0, "{evaluated}");
    let results =
        project.lines(&format!("{}/scores.jsonl", evaluated["results"].as_str().unwrap()));
    let pods: BTreeSet<_> = results.iter().map(|it| it["answer"].as_str().unwrap()).collect();
    assert_eq!(pods.len(), 3);
    let left = kubectl(cluster[0].1, "get pods -o name");
    assert!(pods.iter().all(|pod| !left.contains(pod)), "{left}");
}

#[test]
fn a_deleted_pod_costs_no_score() {
    let Some(cluster) = cluster() else { return };
    let has_struck = AtomicBool::new(false);
    let mock = Mock::start(move |call| {
        let (pod, prompt) = call.last().split_once('|').unwrap();
        if !has_struck.swap(true, Ordering::Relaxed) {
            kubectl(cluster[0].1, &format!("delete pod {pod}"));
            std::thread::sleep(std::time::Duration::from_secs(5));
        }
        Reply::text(Script::answer(prompt))
    });
    let project = on(cluster, &mock);
    project.write(
        "it.py",
        acting("import socket\nreturn ctx.llm(f'{socket.gethostname()}|level 7: {instruction}')"),
    );
    let evaluated = project.run("eval it.py --json").exits(0).says("evicted or deleted").json();
    assert_eq!((&evaluated["score"], &evaluated["failures"]), (&0.7.into(), &0.into()));
}

#[test]
fn with_no_cluster_the_message_says_what_is_missing() {
    let mock = Script::default().serve();
    let project = on([("KUBECONFIG", "absent"), ("METAHARNESS_IMAGE", "any")], &mock);
    let missing =
        if cfg!(feature = "kubernetes") { "set KUBECONFIG" } else { "--features kubernetes" };
    project.run("optimize").exits(2).says(missing);
    assert!(!project.path("runs").exists());
}
