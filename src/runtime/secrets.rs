//! What is a secret: the one rule for seeds, resources, workspaces, proposers and exports.
//!
//! A secret file is never copied, shown or read by a tool. A secret value may turn up in any other
//! file or output, and is struck out there by [`redact`](super::redact).

use std::path::Path;

use crate::text::regex;

/// Whether a file or folder holds keys, or results on held-out tasks, going by its path.
pub fn is_secret_path(path: &Path) -> bool {
    let secret = regex!(
        r"(?xi) (?:^|/) (?:
            (?: \.ssh | \.aws | \.azure | \.gnupg | \.kube | \.docker | \.password-store | \.secrets
              | \.config/(?:gcloud|gh|hub|rclone) | \.cargo/credentials[^/]*
              | runs/[^/]+/sealed | \.metaharness/(?:cache|evals|calibrations)
            ) (?:/|$)
          | (?: \.env (?:[._-][^/]*|rc|~)? | [^/]+\.env | \.dev\.vars | \.flaskenv
              | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.my\.cnf | \.s3cfg | \.boto | \.htpasswd
              | \.git-credentials | \.vault-token | kubeconfig | \.[a-z]+_history
              | huggingface/(?:stored_)?tokens? | token\.(?:json|pickle) | \.codex/auth\.json
              | id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][^/.]*)?
              | [^/]+\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate(?:\.backup)?)
              | \.?(?:secrets?|credentials)(?:\.(?:json|ya?ml|toml|ini|txt|csv))?
              | (?:client[_-]secret|service[_-]?account)[^/]*\.json
            ) $
        )"
    );
    // `.env.example` and its like are there to be read.
    let template = regex!(r"(?i)[./_-](?:example|sample|template|dist)(?:\.env)?$");
    let path = format!("/{}", path.display());
    secret.is_match(&path) && !template.is_match(&path)
}

/// Whether a file is a secret by what it holds: a private key, or a remote's password.
pub fn is_secret_content(path: &Path, bytes: &[u8]) -> bool {
    let is_git_config = path.ends_with(".git/config");
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(64 << 10)]);
    regex!(r#"\A\s*-----BEGIN [A-Z ]*PRIVATE KEY|"private_key":\s*"-----"#).is_match(&text)
        || is_git_config && regex!(r"(?i)https?://[^/\s]+@|extraheader").is_match(&text)
}

/// The secret in a variable: all of its value, going by its name, or the password in an address.
pub fn in_variable<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let secret = regex!(
        r"(?i)(?:^|_)(?:(?:api)?key|token|secret|pass|pat|pwd|credentials?)(?:_|$)|passw|passphrase"
    );
    // These say where a secret is, or how large.
    let about = regex!(r"(?i)_(?:path|file|dir|url|name|prefix|limit|env)$|^(?:old)?pwd$");
    let password = || Some(regex!(r"://[^/:@\s]*:([^/@\s]+)@").captures(value)?.get(1)?.as_str());
    let is_path = regex!(r"^[.~]?/[\w.-]+/[\w./-]*$").is_match(value);
    // `MODEL_KEY=gpt-4o-mini` and `SORT_KEY=created_at` name things.
    let is_name = regex!(
        r"(?i)(?:model|sort|partition|primary|cache|index|id|stop|[be]os|pad)_(?:key|token)$"
    )
    .is_match(name)
        && regex!(r"^[[:alnum:]]{0,12}(?:[[:punct:]]+[[:alnum:]]{0,12})*$").is_match(value);
    (secret.is_match(name) && !about.is_match(name) && !is_path && !is_name)
        .then(|| value.trim())
        .or_else(password)
}

/// The secrets that code or settings spell out, as `NAME = "value"` or `name: value`. The value must
/// look made up: code has many a `key` and `token` that is none.
pub fn in_source(source: &str) -> impl Iterator<Item = &str> {
    let assignment = regex!(
        r#"(?m)([A-Za-z][\w-]*)["']?\s*(?:: *str *=|[:=]) *(?:["']([^\s"'{}]{8,})["']|([\w+/=-]{8,})\s*$)"#
    );
    let is_mixed = |word: &str| regex!(r"[A-Za-z]\d+[A-Za-z]").is_match(word);
    assignment.captures_iter(source).filter_map(move |found| {
        let (name, value) = (found[1].replace('-', "_"), found.get(2).or(found.get(3))?.as_str());
        let is_random =
            regex!(r"[[:alnum:]]{12,}").find_iter(value).any(|run| is_mixed(run.as_str()));
        let is_password =
            regex!(r"(?i)passw|secret").is_match(&name) && regex!(r"\d").is_match(value);
        in_variable(&name, value).filter(|secret| is_random || is_password || *secret != value)
    })
}

/// Keys that their issuers make recognisable, private keys, and passwords in addresses. In text
/// that is itself JSON, a word also starts after an escape such as `\n`. `$1` and `$2` are kept.
pub const SHAPES: &str = concat!(
    r"((?-u:\b)|\\[nrt])(?:sk-[A-Za-z0-9_-]{20,}|[sr]k_live_[A-Za-z0-9]{20,}",
    r"|(?:hf|gsk|npm|gh[pousr])_[A-Za-z0-9]{30,}|xai-[A-Za-z0-9]{40,}|github_pat_[A-Za-z0-9_]{40,}",
    r"|glpat-[A-Za-z0-9_-]{20,}|xox[abpr]-[A-Za-z0-9-]{20,}|AKIA[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{35})",
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[A-Za-z0-9+/=\s]|\\+n){40,}(?:-----END [A-Z ]*-----)?",
    r"|(://[A-Za-z0-9_.-]*:)[A-Za-z0-9_.!~*+=-]{8,}@",
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_told_from_code_and_templates() {
        let secret = ".env app/.env.local .envrc prod.env .ssh/config .aws/credentials id_ed25519 \
            tls/server.key .npmrc .streamlit/secrets.toml service-account-1.json runs/r/sealed/test/a";
        let open = ".env.example sample.env env.py id_rsa.pub secrets.py keys.json tokenizer.json \
            .env/bin/python runs/r/history/index.jsonl";
        let found = |paths: &'static str, wanted| {
            Vec::from_iter(
                paths.split_whitespace().filter(|path| is_secret_path(path.as_ref()) == wanted),
            )
        };
        assert_eq!([found(secret, false), found(open, true)], [[""; 0]; 2]);
    }

    #[test]
    fn a_secret_is_found_in_code_and_settings_and_an_ordinary_key_is_not() {
        let source = "db:\n  password: hunter2hunter\nAZURE_KEY: str = '3f9a7c1e5b2d8f60'\n\
            {\"apiKey\": \"pc_9Zq81LmT4xw7Kd\"}\ncache_key = 'user_profile_2024'\nsha = '3f9a7c1e5b2d8f61'\n\
            password = read_password\nmax_token = 100000000\ntoken = encode2base64string(x)";
        assert_eq!(
            Vec::from_iter(in_source(source)),
            ["hunter2hunter", "3f9a7c1e5b2d8f60", "pc_9Zq81LmT4xw7Kd"]
        );
    }

    #[test]
    fn a_variable_is_secret_by_its_name_or_its_password() {
        assert_eq!(in_variable("PGPASSWORD", "abc"), Some("abc"));
        assert_eq!(in_variable("DATABASE_URL", "postgres://me:abc@db/app"), Some("abc"));
        assert_eq!(in_variable("MODEL_KEY", "gpt-4o-mini"), None);
        assert!(in_variable("MODEL_KEY", "sk-0123456789abcdef01234").is_some());
        for name in ["SSH_KEY_PATH", "TOKENIZER", "PWD", "KEYBOARD"] {
            assert_eq!(in_variable(name, "abc"), None, "{name}");
        }
    }
}
