//! Downloads from a stand-in for the hub, on a loopback port.

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::get;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::net::TcpListener;

use super::*;

const WEIGHTS: &str = "pretend weights";

/// Serves until the test's runtime ends, and returns its address.
async fn serve(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    address
}

/// A hub that wants a token, and a storage host that must not see it. The hub
/// promises [`WEIGHTS`], and the storage host delivers `stored`.
async fn hub_delivering(stored: &'static str) -> String {
    let deliver = async move |headers: HeaderMap| {
        assert!(!headers.contains_key("authorization"));
        stored
    };
    let storage = serve(Router::new().route("/blob", get(deliver))).await;
    let blob = format!("{storage}/blob");
    let point = move |headers: HeaderMap| async move {
        assert_eq!(headers["authorization"], "Bearer secret");
        let version = [
            ("x-repo-commit", "c0ffee".to_owned()),
            ("x-linked-etag", format!("\"{}\"", digest())),
        ];
        (version, Redirect::temporary(&blob))
    };
    let renamed = async || Redirect::temporary("/owner/model/resolve/main/weights");
    let hub = Router::new()
        .route("/owner/model/resolve/{revision}/weights", get(point))
        .route("/owner/old/resolve/{revision}/weights", get(renamed))
        .route("/owner/busy/{*rest}", get(StatusCode::SERVICE_UNAVAILABLE));
    serve(hub).await
}

fn digest() -> String {
    hex::encode(Sha256::digest(WEIGHTS))
}

fn repository(name: &str, hub: &str, home: &TempDir) -> HubRepository {
    let environment = |variable: &str| match variable {
        "HF_ENDPOINT" => Some(hub.into()),
        "HF_HOME" => Some(home.path().display().to_string()),
        "HF_TOKEN" => Some("secret".into()),
        _ => None,
    };
    HubRepository::new(name, environment).unwrap()
}

#[tokio::test]
async fn a_file_is_downloaded_once_into_the_usual_layout() {
    let (hub, home) = (hub_delivering(WEIGHTS).await, TempDir::new().unwrap());
    let last = Mutex::new(None);
    let path = repository("owner/model", &hub, &home)
        .file("weights", &|download| *last.lock() = Some(download))
        .await
        .unwrap();

    let folder = home.path().join("hub/models--owner--model");
    assert_eq!(path, folder.join("snapshots/c0ffee/weights"));
    assert_eq!(fs::read_to_string(&path).unwrap(), WEIGHTS);
    let target = fs::read_link(&path).unwrap();
    assert_eq!(target, Path::new("../../blobs").join(digest()));
    assert_eq!(fs::read(folder.join("refs/main")).unwrap(), b"c0ffee");
    let finished = DownloadProgress { file: "weights".into(), done: 15, total: Some(15) };
    assert_eq!(last.into_inner(), Some(finished));

    let empty_hub = serve(Router::new()).await;
    let again = repository("owner/model", &empty_hub, &home);
    assert_eq!(again.file("weights", &|_| ()).await, Ok(path));
}

#[tokio::test]
async fn a_renamed_repository_is_followed() {
    let (hub, home) = (hub_delivering(WEIGHTS).await, TempDir::new().unwrap());
    let old = repository("owner/old", &hub, &home);
    let path = old.file("weights", &|_| ()).await.unwrap();
    assert_eq!(fs::read_to_string(path).unwrap(), WEIGHTS);
}

#[tokio::test]
async fn a_damaged_download_leaves_nothing_behind() {
    let (hub, home) = (hub_delivering("pretend").await, TempDir::new().unwrap());
    let model = repository("owner/model", &hub, &home);
    assert_eq!(
        model.file("weights", &|_| ()).await,
        Err(Error::Fault("weights of owner/model arrived damaged; try again".into()))
    );
    assert_eq!(fs::read_dir(model.folder.join("blobs")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_wrong_name_is_the_users_to_mend_and_an_outage_is_not() {
    let (hub, home) = (hub_delivering(WEIGHTS).await, TempDir::new().unwrap());
    let fetch = async |name| repository(name, &hub, &home).file("weights", &|_| ()).await;
    assert!(matches!(fetch("owner/typo").await, Err(Error::Input(_))));
    assert!(matches!(fetch("owner/busy").await, Err(Error::Fault(_))));
}

#[test]
fn a_missing_folder_is_not_taken_for_a_repository() {
    for name in ["", "./model", "../model", "/models/tiny", "a/b/c", "a b"] {
        let outcome = HubRepository::new(name, |_| None);
        assert!(matches!(outcome, Err(Error::Input(_))), "{name}");
    }
}
