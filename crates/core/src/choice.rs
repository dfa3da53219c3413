//! Enums that are one word in a manifest, a form, a URL and the database.

/// `$case` is how the words are spelled, such as `"snake_case"`.
#[macro_export]
macro_rules! choice {
    ($(#[$meta:meta])* $name:ident in $case:tt { $($variants:tt)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        #[serde(rename_all = $case)]
        #[strum(serialize_all = $case)]
        pub enum $name { $($variants)* }

        impl $name {
            pub fn as_str(self) -> &'static str {
                self.into()
            }
        }
    };
}
