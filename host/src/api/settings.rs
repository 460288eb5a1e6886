//! The public settings, which are generated from the one table of settings.

use std::{fmt, path::PathBuf, time::Duration};

use mcpo_tools_runtime::{
    internal::{AskMode, Engine},
    settings::{self, Pinning},
    with_settings_table,
};

use super::error::Error;

macro_rules! public_settings {
    ($(
        $(#[doc = $line:literal])+
        $visibility:vis $field:ident: $kind:ty = $variable:literal, $placeholder:literal, $scope:ident $(, $nickname:literal)?;
    )+) => {
        /// Each field stands for the `MCPO_*` variable that it names. Start from [`Settings::default`]
        /// or [`Settings::from_env`].
        #[derive(Clone, Default)]
        #[non_exhaustive]
        pub struct Settings {$(
            #[doc = concat!("`", $variable, "`:", $($line),+)]
            $visibility $field: $kind,
        )+}

        impl Settings {
            /// Reads the `MCPO_*` variables. A blank one counts as unset.
            pub fn from_env() -> Result<Self, Error> {
                let settings = settings::Settings::from_lookup(settings::variable).map_err(Error::new)?;
                Ok(Self { $($field: settings.$field),+ })
            }

            pub(super) fn into_internal(self) -> settings::Settings {
                settings::Settings { $($field: self.$field),+ }
            }
        }
    };
}

with_settings_table!(public_settings);

impl fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.clone().into_internal().fmt(formatter)
    }
}
