(** * What the ghosts and terms of a wait mean in a run
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia ZifyBool FMapPositive.
From Cuq Require Unsigned.
From Cuq Require Export Meaning CellRun Phases WaitCheck.
Import ListNotations.
Local Open Scope Z_scope.

(** The loop that is taken to idle for ever, and the values of [waiter_parameters]. *)
Class waiter_case : Type := { w : wait; waiter_id : thread; cell_offset : Z; wait_level : Z; wait_key : Z }.

(** The other parameters, and the times from which a thread is [Settled]. *)
Record prophecy : Type := Prophecy { final : Z; some_member : Z; some_peer : thread; settled_at : nat -> bool }.

Definition coordinates (t : thread) : list Z := [thread_x t; thread_y t; thread_z t; block_x t; block_y t; block_z t].

Section Ghosts.
Context {endless : fair_run} {case : waiter_case}.

Definition hinted (f : term) (arguments : list Z) : Z :=
  value_at L f (coordinates waiter_id ++ [cell_offset; wait_level; wait_key] ++ arguments).

Definition thread_by (value : nat -> Z) : thread :=
  Thread (value 0%nat) (value 1%nat) (value 2%nat) (value 3%nat) (value 4%nat) (value 5%nat).
Definition hinted_thread (f : list term) (arguments : list Z) : thread :=
  thread_by (fun n => hinted (nth n f zero) arguments).

Definition modulus : Z := 256 ^ cell_size w.

Definition first_in (buffer place : Z) : Z :=
  (if is_shared k buffer then hinted (start_value w) []
   else little_endian (contents L buffer) place (Z.to_nat (cell_size w))) mod modulus.

Definition opened (buffer : Z) (i : nat) : bool :=
  if is_shared k buffer then opening w <=? phase (actor_at i) i else true.

Definition history_in (buffer place : Z) : cell_history :=
  late_history buffer place (cell_size w) waiter_id (first_in buffer place) (opened buffer).
Definition dispenser_offset : Z :=
  match obligation_of w with Tickets _ place _ => hinted place [] | _ => cell_offset end.
Definition cell : cell_history := history_in (cell_in w) cell_offset.
Definition dispenser : cell_history := history_in (dispenser_in w) dispenser_offset.

Definition view (value : Z) : Z := match obligation_of w with LastWrite f _ => hinted f [value] | _ => value end.

Definition changes_by (t : thread) : nat -> Z := tally (by_thread t (alters cell view)).
Definition step_size : Z := match obligation_of w with Arrivals step _ | Draining step => hinted step [] | _ => 1 end.
Definition wraps_at (i : nat) : bool :=
  alters cell view i && (value_got cell i =? (first_held cell - step_size) mod modulus).
Definition is_limited : nat -> bool := match obligation_of w with Draining _ => wraps_at | _ => alters cell view end.
Definition limited_by (t : thread) : nat -> Z := tally (by_thread t is_limited).

Definition draws_by (t : thread) : nat -> Z := tally (by_thread t (steps dispenser)).
Definition drawn_by (t : thread) : nat -> Z := latest (by_thread t (steps dispenser)) (value_got dispenser).
Definition seen_by (t : thread) : nat -> Z := latest (by_thread t (gets cell)) (fun i => value_got cell i + 1).

Definition frees_at (last : Z) (i : nat) : bool := puts cell i && negb (view (value_put cell i) =? last).

Definition blocked_by (last : Z) (t : thread) : nat -> Z :=
  latest (by_thread t (fun i => alters cell view i || frees_at last i))
         (fun i => Z.b2z (truthy (hinted (stuck w) [last]) && (view (value_put cell i) =? last))).

Definition freed_by (last : Z) (t : thread) : nat -> Z :=
  latest (by_thread t (frees_at last)) (fun _ => 1).

Definition stands (f : list term) (t : thread) : Prop :=
  let u := hinted_thread f [] in thread_x t = thread_x u /\ thread_y t = thread_y u /\ thread_z t = thread_z u.

Definition at_word (x : word) (i : nat) : bool :=
  (target (access_at i) =? word_in x) && (size (access_at i) =? size_of (word_type x)) &&
    (offset (access_at i) =? word_at x).

Definition hears_at (i : nat) : bool := has_relay k w && (at_word (relay w) i && is_some (loaded (access_at i))).
Definition sends_at (i : nat) : bool := at_word (relay w) i && is_some (stored (access_at i)).
Definition takes_at (i : nat) : bool := at_word (tile_counter w) i && is_some (stored (access_at i)).
Definition learns_at (i : nat) : bool := if is_tiled w then takes_at i || hears_at i else sends_at i.

Definition relayed_by (t : thread) : nat -> Z :=
  latest (by_thread t learns_at) (fun i => (if is_tiled w then value_got cell i else value_put cell i) + 1).

Definition first_in_word (x : word) : Z :=
  little_endian (contents L (word_in x)) (word_at x) (Z.to_nat (size_of (word_type x))) mod 256 ^ size_of (word_type x).

Definition whole_at (x : word) (i : nat) : Prop :=
  target (access_at i) = word_in x -> is_some (stored (access_at i)) = true ->
  offset (access_at i) < word_at x + size_of (word_type x) -> word_at x < offset (access_at i) + size (access_at i) ->
  at_word x i = true.

Definition relays_at (t : thread) (i : nat) : Prop :=
  whole_at (relay w) i /\
  if is_tiled w
  then whole_at (tile_counter w) i /\ (sends_at i = true -> value_put cell i + 1 = relayed_by t i) /\
       (takes_at i = true ->
        stands (leader w) t /\ relayed_by t i = 0 /\ is_some (loaded (access_at i)) = true /\
        value_put cell i = (value_got cell i + 1) mod 256 ^ size_of (word_type (tile_counter w)))
  else sends_at i = true -> stands (leader w) t.

Definition heard_right (t : thread) (i : nat) : Prop :=
  hears_at i = true -> (if is_tiled w then relayed_by t i <> 0 else stands (leader w) t) ->
  value_got cell i + 1 = relayed_by t i.

Definition history_at (last : Z) (t : thread) (i : nat) (a : history_variable) : Z :=
  match a with
  | Changes => changes_by t i | Blocks => blocked_by last t i | Freed => freed_by last t i
  | Saw => seen_by t i | Wraps => tally (by_thread t wraps_at) i | Relayed => relayed_by t i
  | Draws => draws_by t i | Ticket => drawn_by t i
  end.

Lemma limited_history (last : Z) (t : thread) (i : nat) : history_at last t i (limited w) = limited_by t i.
Proof. unfold limited, limited_by, is_limited. now destruct (obligation_of w). Qed.

Definition parameter_in (o : prophecy) (p : parameter) : Z :=
  match p with
  | WaiterX => thread_x waiter_id | WaiterY => thread_y waiter_id | WaiterZ => thread_z waiter_id
  | WaiterBlockX => block_x waiter_id | WaiterBlockY => block_y waiter_id | WaiterBlockZ => block_z waiter_id
  | Cell => cell_offset | Level => wait_level | Key => wait_key | Final => final o | Member => some_member o
  | PeerX => thread_x (some_peer o) | PeerY => thread_y (some_peer o) | PeerZ => thread_z (some_peer o)
  end.

(** ** Obligations *)

Definition number_in (r : team) (t : thread) : Z := hinted (number_of r) (coordinates t).
Definition member_of (r : team) (n : Z) : thread := hinted_thread (member_at r) [n].
Definition belongs (r : team) (t : thread) : Prop :=
  0 <= number_in r t < hinted (team_size r) [] /\ t = member_of r (number_in r t).

Definition bound_to_start (t : thread) : Prop :=
  launched L t /\
  (same_block waiter_id t = true \/ ordered_blocks policy = true /\ block_index L t <= block_index L waiter_id \/
   input L 4 * (input L 5 * input L 6) <= value_at L (resident_blocks policy) []).

Definition is_enrolled (r : team) (n : Z) : Prop := bound_to_start (member_of r n) /\ number_in r (member_of r n) = n.

Definition adds_at (i : nat) : Prop :=
  is_some (loaded (access_at i)) = true /\ value_put cell i = (value_got cell i + step_size) mod modulus.

Definition ticketed (t : thread) (i : nat) : Prop :=
  match obligation_of w with Turns r => changes_by t i = 0 /\ belongs r t | _ => draws_by t i = changes_by t i + 1 end.

Definition ticket_at (t : thread) (i : nat) : Z :=
  match obligation_of w with Turns r => first_held cell + number_in r t | _ => drawn_by t i end.

Definition serves_at (t : thread) (i : nat) : Prop :=
  puts cell i = true ->
  alters cell view i = true /\ ticketed t i /\ seen_by t i = ticket_at t i + 1 /\
  (value_put cell i = (ticket_at t i + 1) mod modulus \/ adds_at i).

Definition well_written (buffer place : Z) (i : nat) : Prop :=
  written_whole buffer place (cell_size w) waiter_id i /\
  (hit buffer place (cell_size w) waiter_id i = true -> is_some (stored (access_at i)) = true ->
   opened buffer i = false -> value_put cell i = first_in buffer place).

Definition conforms_at (t : thread) (i : nat) : Prop :=
  well_written (cell_in w) cell_offset i /\
  match obligation_of w with
  | LastWrite _ _ | Tiles _ _ _ => True
  | Arrivals _ r => alters cell view i = true -> adds_at i /\ belongs r t /\ changes_by t i < hinted (most r) []
  | Turns _ => serves_at t i
  | Tickets _ _ r =>
      serves_at t i /\ well_written (dispenser_in w) dispenser_offset i /\
      (steps dispenser i = true ->
       (adds_at i /\ belongs r t /\ draws_by t i < hinted (most r) []) /\ draws_by t i = changes_by t i)
  | Draining _ => alters cell view i = true -> adds_at i
  end.

Definition has_fulfilled (last : Z) (t : thread) (i : nat) : Prop :=
  hinted (stuck w) [last] <> 0 ->
  match obligation_of w with
  | LastWrite _ owner => blocked_by last t i = 0 /\ (t = hinted_thread owner [] -> freed_by last t i <> 0)
  | Arrivals _ r => belongs r t -> hinted (fewest r) [] <= changes_by t i
  | Turns _ | Tickets _ _ _ => ~ (ticketed t i /\ ticket_at t i = last)
  | Draining _ => True
  | Tiles _ tile publisher =>
      blocked_by last t i = 0 /\
      (stands publisher t -> relayed_by t i <> 0 /\ (relayed_by t i = hinted tile [] + 1 -> freed_by last t i <> 0))
  end.

Definition sufficient (last n : Z) : Prop :=
  let total r each := hinted (team_size r) [] * hinted each [] in
  let sane r := 0 <= hinted (team_size r) [] /\ 0 <= hinted (most r) [] in
  hinted (stuck w) [last] <> 0 ->
  match obligation_of w with
  | LastWrite _ owner => view (first_held cell) = last -> bound_to_start (hinted_thread owner [])
  | Arrivals _ r =>
      sane r /\ (0 <= n < hinted (team_size r) [] -> is_enrolled r n) /\
      ~ (total r (fewest r) <= n /\ n <= total r (most r) /\ last = (first_held cell + step_size * n) mod modulus)
  | Turns r =>
      last <> wait_key /\ first_held cell + hinted (team_size r) [] < modulus /\
      (0 <= n < wait_key - first_held cell -> is_enrolled r n)
  | Tickets _ _ r =>
      last <> wait_key /\ sane r /\ first_held cell + total r (most r) < modulus /\
        first_held dispenser = first_held cell
  | Draining _ =>
      let first := hinted_thread (leader w) [] in
      early_exit c = false /\ launched L first /\ same_block waiter_id first = true /\
      ~ hinted (spinner w) (n :: coordinates first) <> 0
  | Tiles counter tile publisher =>
      is_shared k (word_in counter) = false /\ numeric (word_type counter) = true /\
      launched L (hinted_thread publisher []) /\ first_in_word counter <= hinted tile []
  end.

(** ** The terms, where the ghost program's locals are [env] *)

Context {t : thread} {o : prophecy} {env : valuation}.
Hypothesis is_numeric : numeric (cell_type w) = true.
Hypothesis placed : map env [1; 2; 3; 4; 5; 6]%positive = coordinates t.
Hypothesis fixing : forall p, eval L env (fixed k p) = parameter_in o p.

Local Notation "⟦ f ⟧" := (eval L env f).
Local Notation true_here := (means L env).

Lemma eval_hint (f : term) (arguments : list term) : ⟦hint k f arguments⟧ = hinted f (map (eval L env) arguments).
Proof. unfold hint. rewrite eval_applied. cbn [waiter_parameters map app]. now rewrite !fixing. Qed.

Lemma means_hint (f : term) (arguments : list term) :
  true_here (hint k f arguments) <-> hinted f (map (eval L env) arguments) <> 0.
Proof. rewrite means_holds. unfold holds. now rewrite eval_hint. Qed.

Definition thread_here (f : list term) : thread := thread_by (fun n => ⟦nth n f zero⟧).

Lemma own_coordinates : map (eval L env) own_position = coordinates t.
Proof. exact placed. Qed.

Lemma own_thread : thread_here own_position = t.
Proof. injection placed as ? ? ? ? ? ?. destruct t. unfold thread_here, thread_by. cbn in *. congruence. Qed.

Lemma waiter_thread : thread_here (waiter k) = waiter_id.
Proof.
  unfold thread_here, thread_by. cbn [waiter waiter_parameters firstn map nth]. rewrite !fixing. cbn [parameter_in].
  now destruct waiter_id.
Qed.

Lemma named_thread (f arguments : list term) :
  thread_here (named k f arguments) = hinted_thread f (map (eval L env) arguments).
Proof. unfold thread_here, hinted_thread, thread_by. cbn [named seq map nth]. now rewrite !eval_hint. Qed.

Lemma means_is_me (f : list term) : true_here (is_me f) <-> t = thread_here f.
Proof.
  rewrite <- own_thread at 1. unfold is_me, agree_on, thread_here, thread_by. cbn [seq]. spell.
  split; [intros (-> & -> & -> & -> & -> & ->); reflexivity|]. now intros [=].
Qed.

Lemma means_stands (f : list term) : true_here (stands_at k f) <-> stands f t.
Proof.
  unfold stands. pose proof (named_thread f []) as same. cbn [map] in same. rewrite <- same, <- own_thread. reflexivity.
Qed.

Lemma means_beside (f : list term) : true_here (beside_waiter k f) <-> same_block waiter_id (thread_here f) = true.
Proof. now rewrite same_block_iff, <- waiter_thread. Qed.

Lemma means_launched (f : list term) : true_here (is_launched f) <-> launched L (thread_here f).
Proof. reflexivity. Qed.

Lemma means_started (f : list term) : true_here (has_started k policy f) -> bound_to_start (thread_here f).
Proof.
  intros [exists_f%means_launched reason]. split; [exact exists_f|].
  apply means_Or in reason as [near%means_beside|[[ordered%means_Truth sooner]|resident]%means_Or]; [now left|right..].
  - left. split; [exact ordered|]. now rewrite <- waiter_thread.
  - right. spell in resident. now rewrite eval_applied in resident.
Qed.

Lemma eval_start (buffer : Z) (place : term) : ⟦start_of_cell k w buffer place⟧ = first_in buffer ⟦place⟧.
Proof.
  unfold start_of_cell, first_in. destruct is_shared; [unfold wrapped; spell; now rewrite eval_hint|].
  now apply Unsigned.eval_as_unsigned.
Qed.

Lemma eval_first_value : ⟦first_value k w⟧ = first_held cell.
Proof. unfold first_value. now rewrite eval_start, fixing. Qed.

Lemma eval_viewed (value : term) : ⟦viewed k w value⟧ = view ⟦value⟧.
Proof. unfold viewed, view. destruct (obligation_of w); now rewrite ?eval_hint. Qed.

Lemma eval_dispenser : ⟦dispenser_place k w⟧ = dispenser_offset.
Proof. unfold dispenser_place, dispenser_offset. destruct (obligation_of w); now rewrite ?eval_hint, ?fixing. Qed.

Lemma eval_step : ⟦step_of k w⟧ = step_size.
Proof. unfold step_of, step_size. destruct (obligation_of w); now rewrite ?eval_hint. Qed.

Lemma means_stuck : true_here (is_stuck k w) <-> hinted (stuck w) [final o] <> 0.
Proof. unfold is_stuck. rewrite means_hint. cbn [map]. now rewrite fixing. Qed.

Lemma eval_my_number (r : team) : ⟦my_number k r⟧ = number_in r t.
Proof. unfold my_number. now rewrite eval_hint, own_coordinates. Qed.

Lemma means_member (r : team) : true_here (is_member k r) <-> belongs r t.
Proof.
  unfold is_member, is_numbered. spell. rewrite means_is_me, named_thread, eval_hint. cbn [map].
  now rewrite eval_my_number.
Qed.

Lemma means_enrolled (r : team) : true_here (enrolled k policy r) -> is_enrolled r (some_member o).
Proof.
  intros [starting%means_started numbered]. rewrite named_thread in starting. spell in numbered.
  rewrite eval_hint in numbered. cbn [map named seq] in starting, numbered. rewrite !eval_hint in numbered.
  cbn [map] in numbered. now rewrite fixing in starting, numbered.
Qed.

Theorem means_cover : true_here (obligations_suffice k c policy w) -> sufficient (final o) (some_member o).
Proof.
  intros claim stays%means_stuck%claim. pose proof means_enrolled as enrolling. pose proof eval_dispenser as dispensing.
  unfold is_sane, is_numbered, in_all, wrapped, first_tile, tile_counter in stays.
  destruct (obligation_of w) as [f owner|step r|r|buffer place r|step|counter tile publisher].
  1-4: spell in stays;
    rewrite ?eval_step, ?eval_viewed, ?eval_first_value, ?eval_start, ?dispensing, ?eval_hint, ?fixing in stays;
    cbn [map parameter_in] in stays.
  2-4: intuition.
  - intros unchanged%stays%means_started. now rewrite named_thread in unchanged.
  - destruct stays as (strict%means_Truth%negb_true_iff & exists_first & near%means_beside & resting).
    apply (proj1 (means_launched _)) in exists_first. rewrite named_thread in exists_first, near.
    do 3 (split; [assumption|]). intros spinning. apply resting, means_hint.
    cbn [map named seq]. now rewrite fixing, !eval_hint.
  - destruct stays as ([global%negb_true_iff number]%means_Truth%andb_prop & exists_one & later).
    apply (proj1 (means_launched _)) in exists_one. rewrite named_thread in exists_one. do 3 (split; [assumption|]).
    spell in later. rewrite eval_hint in later.
    refine (Z.le_trans _ _ _ (Z.eq_le_incl _ _ (eq_sym _)) later). now apply Unsigned.eval_as_unsigned.
Qed.

Section HistoryVariables.
Context {i : nat}.
Hypothesis recording : forall a, ⟦recorded k a⟧ = history_at (final o) t i a.

Lemma means_ticketed : true_here (has_ticket k w) <-> ticketed t i.
Proof. unfold has_ticket, ticketed. destruct (obligation_of w); spell; now rewrite ?means_member, !recording. Qed.

Lemma eval_my_ticket : ⟦my_ticket k w⟧ = ticket_at t i.
Proof.
  unfold my_ticket, ticket_at.
  destruct (obligation_of w); spell; now rewrite ?eval_first_value, ?eval_my_number, ?recording.
Qed.

Theorem means_fulfilled : true_here (fulfilled k w) -> has_fulfilled (final o) t i.
Proof.
  intros claim stays%means_stuck%claim.
  destruct (obligation_of w) as [f owner|step r|r|buffer place r|step|counter tile publisher]; spell in stays.
  - rewrite means_is_me, named_thread, !means_holds in stays. unfold holds in stays. rewrite !recording in stays.
    cbn [history_at map] in stays. split; [lia|tauto].
  - now rewrite means_member, eval_hint, recording in stays.
  - now rewrite means_ticketed, eval_my_ticket, fixing in stays.
  - now rewrite means_ticketed, eval_my_ticket, fixing in stays.
  - exact I.
  - rewrite means_stands, eval_hint, !means_holds in stays. unfold holds in stays. rewrite !recording in stays.
    cbn [history_at map] in stays. split; [lia|tauto].
Qed.
End HistoryVariables.

(** ** Accesses *)

Record shows (s : observation) (i : nat) : Prop := {
  shows_actor : actor_at i = t;
  shows_phase : ⟦the k Phase⟧ = phase t i;
  shows_buffer : in_buffer s = target (access_at i);
  shows_offset : ⟦at_byte s⟧ = offset (access_at i);
  shows_width : width s = size (access_at i);
  shows_loads : loads s = is_some (loaded (access_at i));
  shows_stores : true_here (stores s) <-> is_some (stored (access_at i)) = true;
  shows_got : ⟦got s⟧ = value_got cell i;
  shows_gave : is_some (stored (access_at i)) = true -> ⟦gave s⟧ = value_put cell i }.

Context {s : observation} {i : nat}.
Hypothesis showing : shows s i.

Lemma means_copy (buffer : Z) : true_here (in_copy k buffer s) <-> reaches_copy buffer waiter_id i = true.
Proof.
  unfold in_copy, reaches_copy. spell.
  rewrite means_Truth, (shows_buffer _ _ showing), (shows_actor _ _ showing), andb_true_iff.
  destruct is_shared; [now rewrite means_beside, own_thread|easy].
Qed.

Lemma means_open (buffer : Z) : true_here (is_open k w buffer) <-> opened buffer i = true.
Proof.
  unfold is_open, opened. destruct is_shared; [|easy].
  now rewrite Z.leb_le, (shows_actor _ _ showing), <- (shows_phase _ _ showing).
Qed.

Lemma means_fits (buffer : Z) (place : term) :
  true_here (fits k w buffer place s) <-> hit buffer ⟦place⟧ (cell_size w) waiter_id i = true.
Proof.
  unfold fits, hit. spell. rewrite means_copy, means_Truth, (shows_width _ _ showing), (shows_offset _ _ showing). lia.
Qed.

Lemma means_hits (buffer : Z) (place : term) :
  true_here (hits k w buffer place s) <-> late_hit buffer ⟦place⟧ (cell_size w) waiter_id (opened buffer) i = true.
Proof. unfold late_hit. now rewrite andb_true_iff, <- means_fits, <- means_open. Qed.

Lemma means_whole (buffer : Z) (place : term) :
  true_here (writes_whole k w buffer place s) -> well_written buffer ⟦place⟧ i.
Proof.
  unfold writes_whole, well_written, written_whole. set (set_up := Or (is_open _ _ _) _). spell. unfold set_up.
  rewrite means_copy, means_fits, means_Or, means_open, (shows_stores _ _ showing), (shows_width _ _ showing),
    (shows_offset _ _ showing). spell. rewrite eval_start. intros claim. split; [tauto|]. intros hitting storing early.
  rewrite <- (shows_gave _ _ showing storing). destruct claim as [_ [|]]; [|congruence|assumption].
  assert (0 < cell_size w) by (unfold cell_size; now destruct (cell_type w)). unfold hit in hitting. lia.
Qed.

Lemma means_changes (buffer : Z) (place : term) (f : term -> term) (g : Z -> Z) :
  (forall value, ⟦f value⟧ = g ⟦value⟧) ->
  true_here (changes f (hits k w buffer place s) s) <-> alters (history_in buffer ⟦place⟧) g i = true.
Proof.
  intros viewing. unfold changes, alters. spell.
  rewrite means_hits, means_Truth, !viewing, (shows_stores _ _ showing), (shows_loads _ _ showing),
    (shows_got _ _ showing).
  pose proof (shows_gave _ _ showing) as giving.
  cbn [cell history_in late_history history_of gets puts value_got value_put] in *.
  destruct (is_some (stored (access_at i))); [rewrite giving by reflexivity|]; lia.
Qed.

Lemma means_changes_cell : true_here (changes_cell k w s) <-> alters cell view i = true.
Proof. unfold changes_cell, on_cell. now rewrite (means_changes _ _ _ _ eval_viewed), fixing. Qed.

Lemma means_draws : true_here (draws k w s) <-> steps dispenser i = true.
Proof. unfold draws. now rewrite (means_changes _ _ _ (fun value => value)), eval_dispenser. Qed.

Lemma means_reads : true_here (reads_cell k w s) <-> gets cell i = true.
Proof.
  unfold reads_cell, on_cell. spell.
  now rewrite means_hits, means_Truth, fixing, (shows_loads _ _ showing), <- andb_true_iff.
Qed.

Lemma means_writes : true_here (writes_cell k w s) <-> puts cell i = true.
Proof.
  unfold writes_cell, on_cell. spell. now rewrite means_hits, fixing, (shows_stores _ _ showing), <- andb_true_iff.
Qed.

Lemma means_wraps : true_here (wraps k w s) <-> wraps_at i = true.
Proof.
  unfold wraps, wraps_at, wrapped. spell.
  now rewrite means_changes_cell, eval_first_value, eval_step, (shows_got _ _ showing), andb_true_iff, Z.eqb_eq.
Qed.

Lemma eval_gave {buffer place : Z} : puts (history_in buffer place) i = true -> ⟦gave s⟧ = value_put cell i.
Proof. intros [_ storing]%andb_prop. now apply showing. Qed.

Lemma eval_choice {condition : term} {test : bool} (yes no : term) :
  true_here condition <-> test = true -> ⟦If condition yes no⟧ = if test then ⟦yes⟧ else ⟦no⟧.
Proof. intros same. destruct test; [now apply if_true, same|]. apply if_false. now rewrite same. Qed.

Lemma means_word (x : word) : true_here (on_word x s) <-> at_word x i = true.
Proof.
  unfold on_word, at_word. spell.
  rewrite means_Truth, (shows_buffer _ _ showing), (shows_width _ _ showing), (shows_offset _ _ showing). lia.
Qed.

Lemma means_keeps_whole (x : word) : true_here (keeps_whole x s) -> whole_at x i.
Proof.
  unfold keeps_whole, whole_at. spell. rewrite means_word, means_Truth, Z.eqb_eq, (shows_buffer _ _ showing),
    (shows_stores _ _ showing), (shows_width _ _ showing), (shows_offset _ _ showing). tauto.
Qed.

Lemma means_hears : true_here (hears k w s) <-> hears_at i = true.
Proof.
  unfold hears, hears_at. spell. now rewrite means_word, !means_Truth, (shows_loads _ _ showing), !andb_true_iff.
Qed.

Lemma means_sends : true_here (sends w s) <-> sends_at i = true.
Proof. unfold sends, sends_at. spell. now rewrite means_word, (shows_stores _ _ showing), andb_true_iff. Qed.

Lemma means_takes : true_here (takes w s) <-> takes_at i = true.
Proof. unfold takes, takes_at. spell. now rewrite means_word, (shows_stores _ _ showing), andb_true_iff. Qed.

Lemma means_learns : true_here (learns k w s) <-> learns_at i = true.
Proof.
  unfold learns, learns_at. destruct (is_tiled w); [|exact means_sends].
  now rewrite means_Or, means_takes, means_hears, orb_true_iff.
Qed.

Theorem means_relays : ⟦recorded k Relayed⟧ = relayed_by t i -> true_here (relays k w s) -> relays_at t i.
Proof.
  intros recording [whole%means_keeps_whole claim]. split; [exact whole|].
  pose proof (shows_gave _ _ showing) as giving.
  destruct (is_tiled w); spell in claim; rewrite means_sends, means_stands in claim; [|exact claim].
  rewrite means_takes, means_Truth, recording, (shows_got _ _ showing), (shows_loads _ _ showing) in claim.
  destruct claim as (counted%means_keeps_whole & sending & taking). split; [exact counted|].
  split; intros storing; rewrite <- giving by apply (andb_prop _ _ storing); auto.
Qed.

Theorem means_heard : ⟦recorded k Relayed⟧ = relayed_by t i -> heard_right t i -> true_here (hears_again k w s).
Proof.
  unfold heard_right, hears_again. intros recording right. destruct (is_tiled w); spell;
    rewrite means_hears, ?means_stands, recording, (shows_got _ _ showing); tauto.
Qed.

Theorem eval_next_history (a : history_variable) :
  ⟦recorded k a⟧ = history_at (final o) t i a -> ⟦next_history k w s a⟧ = history_at (final o) t (S i) a.
Proof.
  assert (mine : forall test, by_thread t test i = test i).
  { intros test. unfold by_thread. rewrite (shows_actor _ _ showing). now destruct (same_thread_spec t t). }
  assert (freeing : true_here (frees k w s) <-> frees_at (final o) i = true).
  { unfold frees, frees_at. spell. rewrite means_writes, eval_viewed, fixing.
    destruct (puts cell i) eqn:putting; [|easy]. rewrite (eval_gave putting). cbn [parameter_in]. lia. }
  assert (either : true_here (Or (changes_cell k w s) (frees k w s)) <->
    alters cell view i || frees_at (final o) i = true).
  { now rewrite means_Or, means_changes_cell, freeing, orb_true_iff. }
  destruct a; cbn [next_history history_at]; unfold changes_by, blocked_by, freed_by, seen_by, relayed_by, draws_by,
    drawn_by;
    cbn [tally latest]; rewrite mine; intros <-;
    rewrite ?(eval_choice _ _ means_changes_cell), ?(eval_choice _ _ means_draws), ?(eval_choice _ _ means_reads),
      ?(eval_choice _ _ freeing), ?(eval_choice _ _ either), ?(eval_choice _ _ means_learns),
        ?(eval_choice _ _ means_wraps); spell;
        rewrite ?(shows_got _ _ showing);
        try reflexivity.
  2: { unfold learns_at. destruct (is_tiled w); [now rewrite (shows_got _ _ showing)|].
       destruct (sends_at i) eqn:sending; [|reflexivity].
       now rewrite (shows_gave _ _ showing) by apply (andb_prop _ _ sending). }
  destruct (_ || _) eqn:writing; [|reflexivity]. unfold is_stuck.
  assert (putting : puts cell i = true) by now apply orb_prop in writing as [[]%andb_prop|[]%andb_prop].
  rewrite eval_hint, eval_viewed, truthy_b2z, (eval_gave putting). cbn [map]. now rewrite fixing.
Qed.

Theorem means_kept :
  (forall a, ⟦recorded k a⟧ = history_at (final o) t i a) ->
  true_here (And (writes_whole k w (cell_in w) (fixed k Cell) s) (conforms k w s)) -> conforms_at t i.
Proof.
  intros recording [whole%means_whole keeping]. rewrite fixing in whole. split; [exact whole|].
  assert (adding : forall buffer place, puts (history_in buffer place) i = true ->
                                             true_here (adds k w s) -> adds_at i).
  { intros buffer place putting. unfold adds, wrapped. spell.
    now rewrite means_Truth, eval_step, (eval_gave putting), (shows_got _ _ showing), (shows_loads _ _ showing). }
  assert (serving : true_here (serves k w s) -> serves_at t i).
  { intros claim putting. destruct (claim (proj2 means_writes putting))
      as (altering%means_changes_cell & holding%(means_ticketed recording) & saw & gives%means_Or).
    unfold wrapped in gives. spell in saw. spell in gives. rewrite (eval_my_ticket recording) in saw, gives.
    rewrite recording in saw. rewrite (eval_gave putting) in gives. pose proof (adding _ _ putting). tauto. }
  unfold conforms, counts in keeping.
  destruct (obligation_of w) as [f owner|step r|r|buffer place r|step|counter tile publisher];
    [exact I| |exact (serving keeping)| | |exact I]; spell in keeping; rewrite ?means_member, ?eval_hint,
      ?recording in keeping.
  - rewrite means_changes_cell in keeping. intros altering. pose proof (adding _ _ (alters_puts _ altering)).
    tauto.
  - destruct keeping as (served%serving & dispensed%means_whole & drawing). rewrite eval_dispenser in dispensed.
    rewrite means_draws in drawing. do 2 (split; [assumption|]). intros stepping.
    pose proof (adding _ _ (alters_puts _ stepping)). tauto.
  - intros altering. now apply (adding _ _ (alters_puts _ altering)), keeping, means_changes_cell.
Qed.
End Ghosts.
