//! One person's browser, and what they can do with it.

use std::{sync::Arc, time::Duration};

use errand_testkit::until;
use parking_lot::Mutex;
use playwright_rs::{
    AriaRole, BrowserContextOptions, GetByRoleOptions, LaunchOptions, Locator, Page, Playwright, SelectOption,
    Viewport, expect,
};

pub const PASSWORD: &str = "correct horse battery";

pub(crate) const WIDE: Viewport = Viewport { width: 1360, height: 860 };
/// Generous, for a busy machine.
const PATIENCE: Duration = Duration::from_secs(45);

/// Dropping it fails the test if the console showed an error.
pub struct Browser {
    pub page: Page,
    origin: String,
    errors: Arc<Mutex<Vec<String>>>,
    chromium: playwright_rs::Browser,
    /// Chromium ends with the last of these.
    driver: Arc<Playwright>,
}

impl Browser {
    pub async fn open(origin: &str) -> Self {
        Self::launch(origin, true, 1.0).await
    }

    pub async fn without_javascript(origin: &str) -> Self {
        Self::launch(origin, false, 1.0).await
    }

    /// With twice the pixels, for screenshots.
    pub async fn sharp(origin: &str) -> Self {
        Self::launch(origin, true, 2.0).await
    }

    /// Somebody else, with cookies of their own.
    pub async fn another(&self) -> Self {
        Self::in_new_context(self.driver.clone(), self.chromium.clone(), &self.origin, true, 1.0).await
    }

    /// Takes a path or a whole address, and gives the status.
    pub async fn go(&self, to: &str) -> u16 {
        let url = if to.starts_with('/') { format!("{}{to}", self.origin) } else { to.to_owned() };
        self.page.goto(&url, None).await.unwrap().map_or(200, |response| response.status())
    }

    /// The path and the query.
    pub fn location(&self) -> String {
        self.page.url().trim_start_matches(&self.origin).to_owned()
    }

    pub async fn follow_welcome_link(&self, link: &str) {
        self.go(link).await;
        self.fill("Choose a password", PASSWORD).await;
        self.press("Open the dashboard").await;
        self.sees_heading("Overview").await;
    }

    pub fn role(&self, role: AriaRole, name: &str) -> Locator {
        self.page.get_by_role(role, Some(GetByRoleOptions::default().name(name).exact(true)))
    }

    pub fn field(&self, label: &str) -> Locator {
        self.page.get_by_label(label, true)
    }

    pub async fn fill(&self, label: &str, text: &str) {
        self.field(label).fill(text, None).await.unwrap();
    }

    /// A checkbox or a radio button.
    pub async fn tick(&self, label: &str) {
        self.field(label).check(None).await.unwrap();
    }

    pub async fn choose(&self, label: &str, option: &str) {
        self.field(label).select_option(SelectOption::Label(option.to_owned()), None).await.unwrap();
    }

    /// The first button of that name.
    pub async fn press(&self, button: &str) {
        self.click(self.role(AriaRole::Button, button).first()).await;
    }

    /// Presses a button, then the one named `verb` in the dialog that it opens.
    pub async fn confirm(&self, button: &str, verb: &str) {
        self.press(button).await;
        let named = GetByRoleOptions::default().name(verb).exact(true);
        self.click(self.page.get_by_role(AriaRole::Dialog, None).get_by_role(AriaRole::Button, Some(named))).await;
    }

    /// The first link of that name.
    pub async fn follow(&self, link: &str) {
        self.click(self.role(AriaRole::Link, link).first()).await;
    }

    pub async fn click(&self, target: Locator) {
        target.click(None).await.unwrap();
        self.loaded().await;
    }

    /// Waits for the page's scripts too. The wait fails if a script opens another page meanwhile, so it is tried again.
    async fn loaded(&self) {
        until("the page to load", async || self.page.wait_for_load_state(None).await.ok()).await;
    }

    /// All that the page shows outside its navigation.
    pub async fn text(&self) -> String {
        self.page.locator("main").inner_text().await.unwrap()
    }

    /// Waits for the text to be shown.
    pub async fn sees(&self, text: &str) {
        let started = std::time::Instant::now();
        while !self.text().await.contains(text) {
            assert!(started.elapsed() < PATIENCE, "no `{text}` on {}:\n{}", self.location(), self.text().await);
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    pub async fn sees_heading(&self, heading: &str) {
        let shown = expect(self.role(AriaRole::Heading, heading).first()).with_timeout(PATIENCE).to_be_visible().await;
        assert!(shown.is_ok(), "no heading `{heading}` on {}:\n{}", self.location(), self.text().await);
        self.loaded().await;
    }

    pub async fn does_not_see(&self, text: &str) {
        let shown = self.text().await;
        assert!(!shown.contains(text), "`{text}` is on {}:\n{shown}", self.location());
    }

    async fn launch(origin: &str, javascript: bool, scale: f64) -> Self {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let program = std::env::split_paths(&path).map(|folder| folder.join("chromium")).find(|file| file.is_file());
        let options = LaunchOptions::default().executable_path(program.expect("no chromium").display().to_string());
        let driver = Playwright::launch().await.unwrap();
        let chromium = driver.chromium().launch_with_options(options).await.unwrap();
        Self::in_new_context(Arc::new(driver), chromium, origin, javascript, scale).await
    }

    async fn in_new_context(
        driver: Arc<Playwright>,
        chromium: playwright_rs::Browser,
        origin: &str,
        javascript: bool,
        scale: f64,
    ) -> Self {
        let options = BrowserContextOptions::builder().viewport(WIDE).device_scale_factor(scale);
        // Not UTC, so that a time which is not in the reader's zone stands out.
        let options = options.javascript_enabled(javascript).locale("en-GB".into()).timezone_id("Asia/Tokyo".into());
        let page = chromium.new_context_with_options(options.build()).await.unwrap().new_page().await.unwrap();
        page.set_default_timeout(PATIENCE.as_secs_f64() * 1000.0).await;
        let errors = Arc::<Mutex<Vec<String>>>::default();
        let (logged, thrown) = (errors.clone(), errors.clone());
        let on_console = page.on_console(move |message| {
            // Chromium logs the status of a refused form or an error page, which journeys ask for on purpose.
            let is_refusal = message.text().contains("responded with a status of 4");
            if message.type_() == "error" && (!is_refusal || message.location().url.contains("/assets/")) {
                logged.lock().push(format!("{} ({})", message.text(), message.location().url));
            }
            async { Ok(()) }
        });
        on_console.await.unwrap();
        let on_exception = page.on_pageerror(move |error| {
            thrown.lock().push(error);
            async { Ok(()) }
        });
        on_exception.await.unwrap();
        Self { page, origin: origin.to_owned(), errors, chromium, driver }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let errors = self.errors.lock();
        assert!(errors.is_empty() || std::thread::panicking(), "the console showed errors:\n{}", errors.join("\n"));
    }
}
