(** * Ghost programs that never panic tell what memory holds
    Not trusted. By induction over an execution, every load reads what the ghost programs assume, so every
    thread does what they assert. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Replies Following.
From Cuq Require Export Recollection.
Import ListNotations.
Local Open Scope Z_scope.

Lemma in_charge_exists (M : launch) (t : thread) (position : list Z) :
  launched M t -> (exists u, launched M u /\ same_block t u = true /\ in_charge M u 3 position) /\
  exists u, launched M u /\ in_charge M u 6 position.
Proof.
  intros exists_t. set (along x := nth (pred (Pos.to_nat x)) position 0).
  assert (decided : forall all, Forall (fun x => 0 <= along x < input M x) all \/
           ~ Forall (fun x => 0 <= along x < input M x) all).
  { induction all as [|x rest IH]; [auto|]. rewrite Forall_cons_iff.
    assert (0 <= along x < input M x \/ ~ 0 <= along x < input M x) by lia. tauto. }
  split.
  - destruct (decided (axes 3)) as [valid|nobody];
      [|exists t; split; [easy|]; split; [apply same_block_refl|now right]].
    exists (Thread (along 1) (along 2) (along 3) (block_x t) (block_y t) (block_z t))%positive.
    cbn [axes firstn] in valid. rewrite !Forall_cons_iff in valid.
    split; [unfold launched in *; cbn [thread_x thread_y thread_z block_x block_y block_z]; tauto|].
    split; [now apply same_block_iff|left; repeat constructor].
  - destruct (decided (axes 6)) as [valid|nobody]; [|exists t; split; [easy|now right]].
    exists (Thread (along 1) (along 2) (along 3) (along 4) (along 5) (along 6))%positive. cbn [axes firstn] in valid.
    rewrite !Forall_cons_iff in valid.
    split; [unfold launched; cbn [thread_x thread_y thread_z block_x block_y block_z]; tauto|left; repeat constructor].
Qed.

Lemma placed_alike {t u : thread} {position : list Z} : placed_at t 6 position -> placed_at u 6 position -> t = u.
Proof. unfold placed_at. cbn [axes firstn]. rewrite !Forall_cons_iff. destruct t, u. cbn. intuition congruence. Qed.

(** Only barriers order the threads that share the buffer of a barrier invariant. *)
Definition may_have_invariant (k : kernel) (c : contract) (beyond : frontier) (p : barrier_invariant) : bool :=
  forallb (stays None beyond) (says p :: since p :: writer p) && negb (early_exit c) &&
  (is_shared k (buffer p) || negb (synchronises k)).

Section Remarks.
Context {run : clean_run}.

(** Whenever a thread comes to a remark about the kernel's own locals, that holds. *)
Definition always (M : launch) (remark : block -> list term) : Prop :=
  forall n t l, occurs G n t l -> agrees k M t remark (state_at t n).

Definition always_read (M : launch) (all : list (Z * type * term)) : Prop :=
  forall n t a v ty fact, occurs G n t (Accesses a) -> loaded a = Some v -> stored a = None -> size a = size_of ty ->
    In (target a, ty, fact) all -> holds M (invariant_values t (Z.of_nat (round t n)) (offset a) (wrap ty v)) fact.
End Remarks.

Section Values.
Context {run : clean_run} {quiet : calm_run}.
Variables (s : setting) (f beyond : frontier) (c' : contract) (base : launch).

(** The ghost programs of barrier invariants watch the element whose index is the first free input. *)
Definition watching (index : Z) : launch := with_input base (free_input beyond) index.
Definition duty_of (p : barrier_invariant) : duty := AtBarriers p (Input (free_input beyond)).

Definition passes (d : duty) : Prop := panic_free (ghost_program k s d) c'.

Hypothesis is_tame : tame k f = true.
Hypothesis has_shape : (7 <= free_input f)%positive.
Hypothesis extends_L : forall index, alike (Some 0) f L (watching index).
Hypothesis allowed_all : forall index, allowed c' (watching index).
Hypothesis invariants_pass :
  forall p, In p (barrier_invariants s) -> passes (duty_of p) /\ may_have_invariant k c beyond p = true.

Lemma launched_alike (index : Z) (t : thread) : launched (watching index) t <-> launched L t.
Proof. unfold launched. now rewrite !(proj1 (extends_L index)) by lia. Qed.

Lemma code_tame (t : thread) (n : nat) : tame_block k f (code (state_at t n)) = true.
Proof.
  induction n as [|n IH]; [now apply tame_block_at|].
  destruct (past_cases t n) as [(reply & l & found)|idle]; [|unfold state_at; now rewrite idle].
  apply (tame_step is_tame IH (event_steps found)).
Qed.

(** Before event [n], each thread has done its duty. *)
Definition dutiful (d : duty) (M : launch) (n : nat) : Prop :=
  forall i t l, (i < n)%nat -> occurs G i t l -> exists g, tracks d M t i g /\ obliged s d M t g l.

Lemma strike_stores {e : cell} {w : nat} {u : thread} {a : access} :
  is_contended k (cell_buffer e) = false -> occurs G w u (Accesses a) -> strikes e u a -> stores u w a.
Proof.
  intros plain happens (puts & [same_buffer _] & _). rewrite <- same_buffer in plain.
  now destruct (proj1 (all_calm _ _ _ happens) plain).
Qed.

Section Watched.
Context {d : duty} {index : Z} {n : nat}.
Local Notation M := (watching index).
Hypothesis done : dutiful d M n.

Definition watched_cell (t : thread) : cell := Cell t (watched_buffer d) (watched_start d M) (size_of (watched_type d)).

Lemma strike_exact {t u : thread} {w : nat} {a : access} :
  (w < n)%nat -> occurs G w u (Accesses a) -> strikes (watched_cell t) u a -> exact d M a.
Proof.
  intros before happens (puts & overlap & _). destruct (done w u _ before happens) as (g & _ & kept). now apply kept.
Qed.

Lemma exact_strikes {t u : thread} {w : nat} {a : access} :
  occurs G w u (Accesses a) -> stored a <> None -> exact d M a ->
  (is_shared k (watched_buffer d) = true -> same_block t u = true) ->
  strikes (watched_cell t) u a.
Proof. intros [_ sized]%all_calm puts hit%exact_iff together. repeat split; cbn; auto; lia. Qed.

Lemma value_at_launch {e : cell} {value : Z} (ty : type) :
  holds_value n e value -> spared e 0 n -> cell_size e = size_of ty -> 0 < size_of ty ->
  0 <= cell_buffer e < free_allocation f ->
  wrap ty value = at_launch M (cell_buffer e) ty (cell_start e).
Proof.
  intros held clear its_size sized real. unfold at_launch. cbn [compute]. rewrite (proj2 (extends_L index)) by easy.
  rewrite (little_endian_mod _ _ _ value); rewrite Z2Nat.id by lia;
    [|intros i inside; apply (bytes_of_spared held clear); lia].
  apply (wrap_of_bits _ _ _ sized). intros b in_range. change 256 with (2 ^ 8).
  now rewrite <- Z.pow_mul_r, Z.mod_pow2_bits_low by lia.
Qed.

(** The last thread to write the element still has its value, at any later point. *)
Lemma last_writer_knows {t u : thread} {w i : nat} {a : access} {g : notes} {value : Z} :
  is_contended k (watched_buffer d) = false ->
  holds_value n (watched_cell t) value -> occurs G w u (Accesses a) -> strikes (watched_cell t) u a ->
  spared (watched_cell t) (S w) n ->
  (w < i <= n)%nat -> tracks d M u i g -> g When = Z.of_nat (round u w) + 1 /\ g Current = wrap (watched_type d) value.
Proof.
  intros plain held happens struck clear between tracked.
  pose proof (strike_stores (e := watched_cell t) plain happens struck) as storing.
  pose proof (strike_exact (w := w) ltac:(lia) happens struck) as hit.
  destruct (tracks_watched _ _ _ _ _ tracked)
    as [[_ none]|(other & b & v & before & again & puts & also & at_round & current & last)].
  { destruct (none w a); [easy|exact storing|exact hit]. }
  destruct (lt_eq_lt_dec other w) as [[older| ->]|newer].
  - destruct (last w a); [lia|exact storing|exact hit].
  - destruct (occurs_unique happens again) as [_ [= <-]]. split; [exact at_round|].
    rewrite current by apply (all_calm _ _ _ happens).
    apply exact_iff in hit. symmetry. apply (value_of_store _ held (w := w) ltac:(lia) happens struck clear); easy.
  - destruct (clear other u b); [lia|exact again|]. apply (exact_strikes again); [congruence|exact also|apply struck].
Qed.

(** A thread has written the element only if a write strikes it. *)
Lemma writer_strikes {t u : thread} {i : nat} {g : notes} :
  tracks d M u i g -> (is_shared k (watched_buffer d) = true -> same_block t u = true) ->
  g When = 0 \/ exists w a, (w < i)%nat /\ occurs G w u (Accesses a) /\ strikes (watched_cell t) u a /\
    g When = Z.of_nat (round u w) + 1.
Proof.
  intros tracked together.
  destruct (tracks_watched _ _ _ _ _ tracked) as [[never _]|(w & a & v & before & happens & puts & hit & at_round & _)];
    [now left|right].
  exists w, a. do 2 (split; [easy|]). split; [|easy]. apply (exact_strikes happens); [congruence|easy..].
Qed.

Lemma unwritten_own {t u : thread} {i : nat} {g : notes} {value : Z} :
  holds_value n (watched_cell t) value -> spared (watched_cell t) 0 n -> (i <= n)%nat -> tracks d M u i g ->
  (is_shared k (watched_buffer d) = true -> same_block t u = true) -> 0 < size_of (watched_type d) ->
  0 <= watched_buffer d < free_allocation f ->
  own d M g = wrap (watched_type d) value.
Proof.
  intros held clear early tracked together sized real. unfold own.
  destruct (writer_strikes tracked together) as [->|(w & a & before & happens & struck & _)];
    [|destruct (clear w u a); easy || lia].
  symmetry. now apply (value_at_launch _ held).
Qed.
End Watched.

Lemma eval_watching {t : term} (index other : Z) (vars : valuation) :
  stays None beyond t = true -> eval (watching index) vars t = eval (watching other) vars t.
Proof. intros inside. unfold watching. now rewrite !(eval_alike (with_input_alike _ _ _) inside). Qed.

Lemma invariant_in_block {t u : thread} (M : launch) (r index value : Z) (e : term) :
  same_block t u = true -> eval M (invariant_values u r index value) e = eval M (invariant_values t r index value) e.
Proof. intros (x & y & z)%same_block_iff. apply eval_pointwise. now intros [[[]|[]|]|[[]|[]|]|]. Qed.

Section Load.
Context {n : nat} {t : thread} {a : access} {v : Z} {ty : type}.
Hypothesis happens : occurs G n t (Accesses a).
Hypothesis gets : loaded a = Some v.
Hypothesis its_size : size a = size_of ty.
Hypothesis real : 0 < target a < free_allocation f.
Local Notation e := (Cell t (target a) (offset a) (size a)).

Let sized : 0 < size_of ty. Proof. rewrite <- its_size. apply (all_calm _ _ _ happens). Qed.

Lemma read_only_load (d : duty) (index : Z) :
  dutiful d (watching index) n -> In (target a) (read_only s) ->
  wrap ty v = at_launch (watching index) (target a) ty (offset a).
Proof.
  intros done frozen. assert (clear : spared e 0 n).
  { intros w u b between writing (puts & [same_target _] & _).
    destruct (done w u _ (proj2 between) writing) as (h & _ & kept). apply (kept puts). now rewrite same_target. }
  apply (value_at_launch (n := n) (e := e)); cbn; try easy; [|lia]. apply (load_holds happens gets). intros i b inside.
  apply unwritten_held.
  intros w before. apply (write_strikes clear); [lia|exact inside].
Qed.

Hypothesis plain : is_contended k (target a) = false.
Let held : holds_value n e v := load_holds happens gets (fun i b _ => plain_held (x := byte_at e i) plain).

Lemma sole_load (d : duty) (index : Z) (g : notes) :
  dutiful d (watching index) n -> tracks d (watching index) t n g -> is_sole_writer s d (watching index) t ->
  watches_load d (watching index) (target a) ty (offset a) -> wrap ty v = own d (watching index) g.
Proof.
  intros done tracked sole (same_type & same_buffer & same_start). pose proof held as held_here.
  pose proof plain as watched_plain. rewrite same_buffer in watched_plain.
  replace e with (watched_cell (d := d) (index := index) t) in held_here by (unfold watched_cell; congruence).
  rewrite same_type.
  destruct (last_strike (watched_cell (d := d) (index := index) t) n)
    as [clear|(w & u & b & early & writing & struck & clear)].
  { symmetry.
    apply (unwritten_own held_here clear (le_n _) tracked); [auto using same_block_refl|now rewrite <- same_type|lia]. }
  assert (u = t) as ->.
  { destruct (done w u _ early writing) as (h & _ & kept). destruct (kept (proj1 struck)) as [_ storer].
    specialize (storer (strike_exact done early writing struck)). apply proj1 in storer.
    destruct (proj1 (all_calm _ _ _ writing)) as [_ [stores_only|loads_only]];
      [destruct struck as (_ & [-> _] & _); exact watched_plain| |now destruct (proj1 struck)].
    destruct b. cbn in stores_only. subst. cbn [change_by] in storer. destruct d; try easy.
    destruct sole as [only mine]. exact (placed_alike (proj2 (storer only)) mine). }
  destruct (last_writer_knows done watched_plain held_here writing struck clear (conj early (le_n _)) tracked)
    as [at_round current].
  unfold own. now rewrite (proj2 (Z.eqb_neq _ _)) by lia.
Qed.

Hypothesis apart : aloof t n.

(** Every write to the element comes before this round of this block. *)
Definition settled_element : Prop :=
  forall w u b, (w < n)%nat -> occurs G w u (Accesses b) -> strikes e u b -> before_round w u t (round t n).

Lemma invariant_kept (p : barrier_invariant) (index : Z) :
  In p (barrier_invariants s) -> (forall index, dutiful (duty_of p) (watching index) n) -> buffer p = target a ->
  element_type p = ty ->
  settled_element -> (0 < round t n)%nat -> offset a mod size_of ty = 0 ->
  holds (watching index) (invariant_values t (Z.of_nat (round t n)) (offset a / size_of ty) (wrap ty v)) (says p).
Proof.
  intros [_ [[[inside _]%andb_prop strict%negb_true_iff]%andb_prop private%orb_prop]%andb_prop]%invariants_pass done
    same_buffer same_type settled later aligned.
  set (i := offset a / size_of ty). unfold holds. rewrite (eval_watching index i _ inside). specialize (done i).
  set (M := watching i) in *.
  assert (its_index : fixed M (Input (free_input beyond)) = i) by (cbn; unfold assign; now rewrite Pos.eqb_refl).
  assert (its_cell : e = watched_cell (d := duty_of p) (index := i) t).
  { unfold watched_cell. cbn [duty_of watched_buffer watched_type]. rewrite same_buffer, same_type, its_size. f_equal.
    unfold watched_start, watched_position. unfold fixed at 1. rewrite eval_closed.
    change (offset a = fixed M (Input (free_input beyond)) * size_of (element_type p)).
    rewrite its_index, same_type, Z.mul_comm. apply Z.div_exact; lia. }
  pose proof held as held_here. unfold settled_element in settled. rewrite its_cell in held_here, settled.
  destruct (round t n) as [|q] eqn:number; [lia|].
  set (here value := eval M (invariant_values t (Z.of_nat (S q)) i value)).
  assert (vouched : forall u, launched L u -> same_block t u = true -> exists j g, (j < n)%nat /\
           tracks (duty_of p) M u j g /\
            (forall w b, occurs G w u (Accesses b) -> (round u w <= q)%nat -> (w < j)%nat) /\
            let mine := in_charge M u 3 (map (here 0) (writer p)) in
            (mine -> here 0 (since p) < g When) /\
              (mine \/ 0 < g When /\ here 0 (since p) < g When -> here (own (duty_of p) M g) (says p) <> 0)).
  { intros u exists_u together.
    destruct (arrival_before strict happens number exists_u together)
      as (j & name & kind & vote & before & arrives & its_round & after).
    destruct (done j u _ before arrives) as (g & tracked & kept). exists j, g. do 3 (split; [easy|]).
    cbn [obliged duty_of] in kept.
    rewrite (tracks_round _ _ _ _ _ tracked), its_round, its_index, Z.add_1_r, <- Nat2Z.inj_succ in kept.
    now rewrite (map_ext _ _ (fun x => invariant_in_block M _ _ _ x together)), !(invariant_in_block M _ _ _ _ together)
      in kept. }
  destruct (in_charge_exists M t (map (here 0) (writer p))) as [(o & exists_o%launched_alike & near & charged) _];
    [apply launched_alike, (occurs_launched happens)|].
  destruct (vouched o exists_o near) as (j & g & before & tracked & _ & timely & claimed). specialize (timely charged).
  rewrite <- same_type.
  destruct (last_strike (watched_cell (d := duty_of p) (index := i) t) n)
    as [clear|(w & u & b & early & writing & struck & clear)].
  { change (element_type p) with (watched_type (duty_of p)).
    rewrite <- (unwritten_own held_here clear (Nat.lt_le_incl _ _ before) tracked);
      cbn [duty_of watched_type watched_buffer];
      [apply claimed; auto|easy|now rewrite same_type|lia]. }
  destruct (settled w u b early writing struck) as [_ sooner_than near_by].
  assert (together : same_block t u = true) by (destruct private as [shared|silent%negb_true_iff];
                                                 [now apply struck|auto using same_block_sym]).
  assert (older : (round u w < S q)%nat) by (apply Nat.nle_gt; intros beyond_it%(sooner_than w u _ writing together);
                                              lia).
  destruct (vouched u (occurs_launched writing) together) as (m & h & sooner & follows & after & _ & stated).
  destruct (last_writer_knows done (i := m) (eq_trans (f_equal _ same_buffer) plain) held_here writing struck clear
             (g := h)) as [at_round current]; [specialize (after w b writing); lia|exact follows|].
  unfold own in stated. rewrite current, (proj2 (Z.eqb_neq _ _)) in stated by lia. apply stated. right. split; [lia|].
  destruct (writer_strikes (t := t) tracked (fun _ => near)) as [never|(x & z & prior & also & hit & its_round)];
    [lia|].
  enough (round o x <= round u w)%nat by lia. apply Nat.nlt_ge. intros behind.
  apply (earlier_round writing I also) in behind; [|eauto using same_block_trans, same_block_sym].
  apply (clear x o z); easy || lia.
Qed.

Lemma own_write_last {w : nat} {b : access} :
  occurs G w t (Accesses b) -> (w < n)%nat -> round t w = round t n -> strikes e t b ->
  (forall later x, (w < later < n)%nat -> occurs G later t (Accesses x) -> ~ strikes e t x) -> spared e (S w) n.
Proof.
  intros writing before this_round struck last later u x between also hit.
  destruct (strike_rounds plain apart also happens (proj2 between) hit) as [->|[_ sooner _]];
    [now apply (last later x)|].
  specialize (sooner w t _ writing (same_block_refl t)). lia.
Qed.

Lemma load_known (d : duty) (index : Z) (g : notes) :
  dutiful d (watching index) n ->
  (forall p, In p (barrier_invariants s) -> forall index, dutiful (duty_of p) (watching index) n) ->
  tracks d (watching index) t n g -> known k s d (watching index) t g (target a) ty (offset a) (wrap ty v).
Proof.
  intros done all_done tracked. pose proof (tracks_round _ _ _ _ _ tracked) as its_round.
  assert (its_cell : watches_load d (watching index) (target a) ty (offset a) -> e = watched_cell (d := d) (index :=
      index) t).
  { intros (same_type & same_buffer & same_start). unfold watched_cell. congruence. }
  assert (settled : untouched d (watching index) g (target a) ty (offset a) -> settled_element).
  { intros clean w u b before writing struck.
    destruct (strike_rounds plain apart writing happens before struck) as [->|other]; [|exact other].
    pose proof (strike_stores (e := e) plain writing struck) as storing.
    pose proof (round_grows t (Nat.lt_le_incl _ _ before)) as grown.
    enough (round t w <> round t n).
    { split; [lia| |auto using same_block_refl]. intros j u l also near beyond_it.
      apply (earlier_round writing I also near). lia. }
    intros this_round.
    destruct clean as [clean|[same%its_cell stale]].
    - destruct struck as (puts & [same_target _] & _). cbn in same_target.
      pose proof (tracks_dirty _ _ _ _ _ tracked w b before storing this_round). lia.
    - rewrite same in struck. pose proof (strike_exact done before writing struck) as hit.
      destruct (tracks_watched _ _ _ _ _ tracked)
        as [[_ none]|(other & x & value & early & _ & _ & _ & at_round & _ & last)]; [now apply (none w b)|].
      destruct (le_lt_dec w other) as [older%(round_grows t)|newer]; [|now apply (last w b)].
      pose proof (round_grows t (Nat.lt_le_incl _ _ early)). lia. }
  split.
  - intros watches recent. pose proof plain as watched_plain. rewrite (proj1 (proj2 watches)) in watched_plain.
    pose proof held as held_here. pose proof (@own_write_last) as own_last.
    rewrite (its_cell watches) in held_here, own_last.
    destruct (tracks_watched _ _ _ _ _ tracked)
      as [[never _]|(w & b & value & before & writing & puts & hit & at_round & _ & last)]; [lia|].
    assert (struck : strikes (watched_cell (d := d) (index := index) t) t b) by (apply (exact_strikes writing);
        auto using same_block_refl; congruence).
    rewrite (proj1 watches). symmetry.
    refine (proj2 (last_writer_knows done watched_plain held_here writing struck _ (conj before (le_n _)) tracked)).
    apply (own_last w b writing before); [lia|exact struck|]. intros later x between also strikes_x.
    exact (last later x between (strike_stores (e := watched_cell t) watched_plain also strikes_x)
            (strike_exact done (proj2 between) also strikes_x)).
  - intros _ earlier%settled first. apply (value_at_launch ty held); cbn; try easy; [|lia].
    intros w u b between writing struck.
    destruct (earlier w u b (proj2 between) writing struck). lia.
  - intros p listed same_buffer same_type earlier%settled later aligned. rewrite its_round in *.
    apply invariant_kept; auto. lia.
Qed.
End Load.

Hypothesis faultless : forall i t p, ~ occurs G i t (Faults p).
Hypothesis given : forall index, always (watching index) (givens (remarked s)).
Hypothesis read : forall index, always_read (watching index) (readings (remarked s)).

Lemma all_followed (n : nat) :
  forall d index, passes d ->
    dutiful d (watching index) n /\
    forall t, launched L t -> exists g, tracks d (watching index) t n g /\
      followed k c' s d (watching index) t (state_at t n) g.
Proof.
  induction n as [|n IH]; intros d index passed.
  { split; [easy|]. intros t exists_t. exists (fun _ => 0). split; [apply tracks_start|].
    apply followed_start. }
  destruct (IH d index passed) as [done following].
  assert (stepped : forall t reply l, nth_error (events G) n = Some (Event t reply l) ->
            exists g, tracks d (watching index) t n g /\
              keeps_up k c' s d f (watching index) t g l (state_at t (S n))).
  { intros t reply l found. pose proof (ex_intro _ reply found : occurs G n t l) as happens.
    destruct (following t (occurs_launched happens)) as (g & tracked & there). exists g. split; [exact tracked|].
    eapply follows_step; eauto using code_tame, event_steps;
      [apply launched_alike, (occurs_launched happens)|exact (given index _ _ _ happens)|].
    intros p ->. exact (faultless _ _ _ happens). }
  split.
  - intros i t l [earlier| ->]%Nat.lt_succ_r%Nat.lt_eq_cases; [now apply done|].
    intros [reply (g & tracked & kept & _)%stepped]. eauto.
  - intros t exists_t. destruct (past_cases t n) as [(reply & l & found)|idle].
    + pose proof (ex_intro _ reply found : occurs G n t l) as happens.
      destruct (stepped _ _ _ found) as (g & tracked & _ & (after & changed & there)).
      * destruct l; try exact I. intros v ty gets only its_size real.
        split; [exact (read_only_load happens gets its_size real _ _ done)|].
        split; [|intros fact; rewrite (tracks_round _ _ _ _ _ tracked); now apply read].
        intros plain. split; [exact (sole_load happens gets its_size real plain _ _ _ done tracked)|].
        intros apart%(tracks_synced _ _ _ _ _ tracked).
        apply (load_known happens gets its_size real plain apart); [exact done| |exact tracked].
        intros p [passed_p _]%invariants_pass other. apply (IH _ other passed_p).
      * exists after. split; [exact (tracks_event _ _ _ tracked happens changed)|exact there].
    + destruct (following t exists_t) as (g & tracked & there). exists g. unfold state_at. rewrite idle.
      split; [now apply tracks_idle|exact there].
Qed.

Theorem all_dutiful (n : nat) (d : duty) (index : Z) : passes d -> dutiful d (watching index) n.
Proof. intros passed. now apply (all_followed n d index). Qed.

Theorem all_claimed (d : duty) (index : Z) : passes d -> always (watching index) (claims (remarked s)).
Proof.
  intros passed n t l exists_t%occurs_launched.
  destruct (proj2 (all_followed n d index passed) t exists_t) as (g & _ & there).
  eapply followed_claims; eauto. now apply launched_alike.
Qed.

Variable memory : Z -> Z -> Z.
Hypothesis behind : leaves_behind k L G memory.

Theorem read_only_kept {d : duty} {M : launch} (allocation position : Z) :
  dutiful d M horizon -> In allocation (read_only s) ->
  memory allocation position = contents L allocation position mod 256.
Proof.
  intros done frozen.
  destruct (behind allocation position) as [(w & (t & a & v & happens & [same_target _] & puts & _) & _)|[_ initial]];
    [|exact initial].
  destruct (done w t _ (all_early _ _ _ happens) happens) as (g & _ & kept).
  destruct kept as [[[] _] _]; [congruence|now rewrite <- same_target].
Qed.

Theorem claim_holds (allocation : Z) (ty : type) (position claim : term) (owner : list term) (t : thread) :
  dutiful (AtReturn allocation ty position owner claim) (watching 0) horizon -> complete L G -> launched L t ->
  is_contended k allocation = false -> is_shared k allocation = false -> 0 < allocation < free_allocation f ->
  0 < size_of ty -> contents base (- allocation) = memory allocation ->
  fixed (watching 0) claim <> 0.
Proof.
  set (d := AtReturn _ _ _ _ _). intros done ended exists_t plain global real sized final.
  pose proof (final_holds behind t allocation (watched_start d (watching 0)) ty global (fun i _ => plain_in_order (x :=
      Location allocation None _) plain)) as held.
  change (Cell _ _ _ _) with (watched_cell (d := d) (index := 0) t) in held.
  set (value := little_endian _ _ _) in held.
  assert (vouched : forall u, launched L u -> exists j g, occurs G j u Returns /\ tracks d (watching 0) u j g /\
            (in_charge (watching 0) u 6 (map (fixed (watching 0)) owner) \/ 0 < g When ->
              own d (watching 0) g = wrap ty value -> fixed (watching 0) claim <> 0)).
  { intros u [j returns]%ended. destruct (done j u _ (all_early _ _ _ returns) returns) as (g & tracked & kept).
    exists j, g. do 2 (split; [easy|]).
    unfold value. rewrite <- final. exact kept. }
  destruct (last_strike (watched_cell (d := d) (index := 0) t) horizon)
    as [clear|(w & u & b & early & writing & struck & clear)].
  - destruct (in_charge_exists (watching 0) t (map (fixed (watching 0)) owner))
      as [_ (o & exists_o%launched_alike & charged)]; [now apply launched_alike|].
    destruct (vouched o exists_o) as (j & g & before%all_early & tracked & claimed). apply claimed; [now left|].
    apply (unwritten_own held clear (Nat.lt_le_incl _ _ before) tracked); cbn; congruence || lia.
  - destruct (vouched u (occurs_launched writing)) as (j & g & returns & tracked & claimed).
    destruct (last_writer_knows done (i := j) plain held writing struck clear (g := g)) as [at_round current];
      [|exact tracked|].
    + pose proof (return_is_last returns writing). pose proof (all_early _ _ _ returns). enough (w <> j) by lia.
      intros ->. now destruct (occurs_unique returns writing).
    + apply claimed; [right; lia|]. unfold own. now rewrite (proj2 (Z.eqb_neq _ _)) by lia.
Qed.
End Values.
