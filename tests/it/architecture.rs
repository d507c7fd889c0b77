//! The rules of `docs/architecture.md` that the compiler does not check.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// A module's path within the crate.
type ModulePath = Vec<String>;

/// These import each other's types, and nothing else of ours.
const BASE: [&str; 4] = ["error", "fuzz", "hash", "text"];

struct Module {
    source: String,
    /// Every path that it imports or writes out, from the crate's root. Re-exports are left out.
    paths: Vec<ModulePath>,
    types: Vec<String>,
    is_folder: bool,
}

struct Paths {
    within: ModulePath,
    found: Vec<ModulePath>,
}

impl Paths {
    fn add(&mut self, written: ModulePath) {
        let ups = written.iter().take_while(|part| *part == "super").count();
        self.found.push(match written[0].as_str() {
            "crate" => written[1..].to_vec(),
            "self" => [&self.within, &written[1..]].concat(),
            "super" => [&self.within[..self.within.len() - ups], &written[ups..]].concat(),
            _ => return,
        });
    }

    fn add_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.add(with(&name.ident)),
            UseTree::Rename(name) => self.add(with(&name.ident)),
            UseTree::Glob(_) => self.add(prefix.to_vec()),
            UseTree::Group(group) => {
                group.items.iter().for_each(|tree| self.add_tree(prefix, tree))
            }
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if matches!(item.vis, syn::Visibility::Inherited) {
            self.add_tree(&[], &item.tree);
        }
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.within.push(item.ident.to_string());
        visit::visit_item_mod(self, item);
        self.within.pop();
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.add(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }
}

fn modules() -> BTreeMap<ModulePath, Module> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |file: std::path::PathBuf| {
        let name = file.strip_prefix(&root).unwrap().to_str()?.strip_suffix(".rs")?;
        let within: ModulePath =
            name.trim_end_matches("/mod").split('/').map(String::from).collect();
        let source = std::fs::read_to_string(&file).unwrap();
        let (syntax, mut paths) =
            (syn::parse_file(&source).unwrap(), Paths { within, found: Vec::new() });
        paths.visit_file(&syntax);
        let types = syntax.items.iter().filter_map(|item| match item {
            Item::Struct(item) => Some(item.ident.to_string()),
            Item::Enum(item) => Some(item.ident.to_string()),
            Item::Trait(item) => Some(item.ident.to_string()),
            Item::Type(item) => Some(item.ident.to_string()),
            _ => None,
        });
        let module = Module {
            source,
            paths: paths.found,
            types: types.collect(),
            is_folder: name.ends_with("/mod"),
        };
        Some((paths.within, module)).filter(|_| !["lib", "main"].contains(&name))
    };
    files.filter_map(read).collect()
}

#[test]
fn no_module_imports_upward() {
    let declared = include_str!("../../src/lib.rs").lines();
    let layers: Vec<_> =
        declared.filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    let depth = |name: &str| match BASE.contains(&name) {
        true => layers.len(),
        false => layers.iter().position(|layer| *layer == name).unwrap(),
    };
    for (name, module) in modules() {
        for path in &module.paths {
            assert!(depth(&path[0]) >= depth(&name[0]), "{name:?} imports {path:?}");
        }
    }
}

/// Within each folder, a subfolder counts as one module. None may lie on a circle.
#[test]
fn no_circle_crosses_a_folder() {
    let modules = modules();
    let mut imports = BTreeMap::<&[String], BTreeSet<&[String]>>::new();
    for (name, module) in modules.iter().filter(|(name, _)| name.last().unwrap() != "tests") {
        for path in &module.paths {
            let target = (1..=path.len())
                .map(|end| &path[..end])
                .rfind(|start| modules.contains_key(*start))
                .unwrap();
            let shared = name.iter().zip(target).take_while(|(one, other)| one == other).count();
            let [from, to] = [name, target].map(|path| &path[..path.len().min(shared + 1)]);
            imports.entry(from).or_default().extend(Some(to).filter(|to| *to != from));
        }
    }
    for folder in modules.iter().filter(|(_, module)| module.is_folder).map(|(name, _)| &name[..]) {
        let is_beside = |other: &&[String]| other.len() <= folder.len();
        let (mut reached, mut unread) = (BTreeSet::new(), vec![folder]);
        while let Some(next) = unread.pop() {
            let targets = imports.get(next).into_iter().flatten().copied();
            // Its own files, which have longer paths, may import its mod.rs.
            unread.extend(targets.filter(is_beside).filter(|&target| reached.insert(target)));
        }
        assert!(!reached.contains(folder), "{folder:?} is on a circle, among {reached:?}");
    }
}

#[test]
fn one_type_name_has_one_meaning() {
    let mut homes = BTreeMap::new();
    for (name, module) in modules() {
        for kind in module.types {
            let other = homes.insert(kind.clone(), name.clone()).filter(|other| *other != name);
            assert_eq!(other, None, "{name:?} defines {kind} too");
        }
    }
}

#[test]
fn only_the_command_line_reads_the_current_folder_or_the_environment() {
    // The native sandbox's stages are processes of their own, and begin there.
    let is_entry_point = |name: &[String]| name[0] == "cli" || name == ["sandbox", "native"];
    for (name, module) in modules().into_iter().filter(|(name, _)| !is_entry_point(name)) {
        for call in ["env::var", "env::current_", "env::home_dir", "env::set_"] {
            assert!(!module.source.contains(call), "{name:?} has {call}");
        }
    }
}
